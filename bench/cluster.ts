// OpenSearch on loopback with generated records: loading, size, search, and then a second node, with either one killed.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { range } from '../src/support/collections.ts';
import { withLibrary } from '../src/workflows/evidence.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { generateCorpus, realPapers, timeAndRecall, vectorSource } from './generated-corpus.ts';
import { cli, emptyHome, spreadOf, timeEach } from './harness.ts';
import { startNode } from './opensearch.ts';

const RECORDS = Number(process.env.RECORDS ?? 100_000);
const PORTS = [19_200, 19_201] as const;
const home = emptyHome('cluster');
const use = (...urls: string[]) =>
  writeFileSync(join(home, 'anamnesis.json'), JSON.stringify({ search: { urls } }));
mkdirSync(home);

const first = await startNode(PORTS[0]);
let second: typeof first | undefined;
try {
  use(first.url);
  console.log('seconds:', await generateCorpus(home, RECORDS));
  console.log('a change of one record:', cli(home, 'corpus', 'exclude', '1', '--reason', 'timing').cost);
  await first.ask('/_flush', { method: 'POST' });
  const [{ 'store.size': megabytes }] = (await first.ask(
    '/_cat/indices/anamnesis-*?format=json&bytes=mb',
  )) as never as [Record<string, string>];
  console.log(`the index takes ${megabytes} MB`);

  const workspace = new Workspace(home);
  await withLibrary(workspace, async (library) => {
    await timeAndRecall(library, 1);
    console.table(await timeAndRecall(library));
    const search = ({ title }: { title: string }) =>
      library.search([{ text: title, weight: 1 }], { era: { from: 2009, to: 2019 } }, 10, 'bm25');
    console.log('BM25 of a title:', spreadOf((await timeEach(realPapers().slice(0, 400), search)).slice(200)));
  });
  await workspace.close();

  const nextQuery = await vectorSource('queries', 3);
  for (const victim of ['the other', 'the manager']) {
    second = await startNode(PORTS[1], PORTS[0]);
    use(first.url, second.url);
    await setTimeout(3000);
    await first.ask('/_cluster/health?wait_for_status=green&wait_for_nodes=2&timeout=280s');
    await withLibrary(workspace, async (library) => {
      const [selection, end] = [library.selection({ era: { from: 2009, to: 2019 } }), performance.now() + 20_000];
      const times: number[] = [];
      let failed = 0;
      const search = () => library.engine.nearest(nextQuery(), selection, 10).catch(() => failed++);
      const callers = range(4).map(async () => {
        while (performance.now() < end) times.push(...(await timeEach([0], search)));
      });
      await setTimeout(10_000);
      await (victim === 'the manager' ? first : second!).kill();
      await Promise.all(callers);
      console.log(`${victim} killed:`, {
        searches: times.length,
        failed,
        ...spreadOf(times),
        slowest: Math.round(Math.max(...times)),
      });
    });
    await workspace.close();
  }
} finally {
  await first.kill();
  await second?.kill();
}
