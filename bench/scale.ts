// The embedded search on a million generated vectors of 768 dimensions. The corpus is made once, which takes a while.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { withLibrary } from '../src/workflows/evidence.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { generateCorpus, timeAndRecall } from './generated-corpus.ts';
import { BENCH } from './harness.ts';

const RECORDS = Number(process.env.RECORDS ?? 1_000_000);
const home = join(BENCH, `scale-${RECORDS}`);
const megabytes = (bytes: number) => Math.round(bytes / 2 ** 20);
if (!existsSync(home)) {
  console.log('seconds:', await generateCorpus(home, RECORDS, { abstracts: false }));
  console.log('peak MB while building:', megabytes(1024 * process.resourceUsage().maxRSS));
}

const workspace = new Workspace(home);
await withLibrary(workspace, async (library) => {
  const [before, start] = [process.memoryUsage.rss(), performance.now()];
  await library.engine.prepare();
  const [seconds, more] = [(performance.now() - start) / 1000, megabytes(process.memoryUsage.rss() - before)];
  console.log(`${library.edition.segments.length} segments load in ${seconds.toFixed(1)} s and ${more} MB`);
  console.table(await timeAndRecall(library));
});
await workspace.close();
