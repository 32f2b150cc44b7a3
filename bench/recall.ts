// Era-filtered recall@10 against an exact search of the stored vectors, on all 17,787 real records.
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { TASKS } from '../src/clinical/tasks.ts';
import { featuresOf } from '../src/cohort/columns.ts';
import { wordingsOf } from '../src/evidence/phrases.ts';
import { dot, mean } from '../src/stats/descriptive.ts';
import { Random } from '../src/stats/random.ts';
import { withLibrary } from '../src/workflows/evidence.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { BENCH, cli, referenceHome } from './harness.ts';
import { dataPath } from './real-data.ts';

const home = join(BENCH, 'recall');
for (const part of ['corpus', 'indexes'])
  if (!existsSync(join(home, part))) cpSync(join(referenceHome(), part), join(home, part), { recursive: true });
console.log('adding 12,787 records:', cli(home, 'corpus', 'import', dataPath('pubmed/other.jsonl.gz')).cost);

const workspace = new Workspace(home);
await withLibrary(workspace, async (library) => {
  const random = new Random(1);
  const phrases = TASKS.flatMap((task) =>
    wordingsOf(featuresOf(task).physiology.map(({ concept }) => concept)).map(({ phrase }) => phrase),
  );
  const titles = Array.from(library.corpus.all(), ({ paper }) => paper.title);
  const queries = [phrases, titles].flatMap((texts) => random.shuffled(texts).slice(0, 100));

  const rows = [];
  for (const [from, to] of [
    [2009, 2019],
    [1994, 2004],
    [2015, 2015],
    [2001, 2001],
  ] as const) {
    const keys = library.selection({ era: { from, to } }).strata.flatMap((stratum) => [...stratum.keys]);
    const vectors = new Map(keys.map((key) => [key, library.vectorOf(key)]));
    const recalls = [];
    for (const text of queries) {
      const query = await library.embedder!.query(text);
      const tenth = Array.from(vectors.values(), (vector) => dot(query, vector)).sort((a, b) => b - a)[9]!;
      const hits = await library.search([{ text, weight: 1 }], { era: { from, to } }, 10, 'dense');
      recalls.push(hits.filter(({ key }) => dot(query, vectors.get(key)!) >= tenth).length / 10);
    }
    rows.push({ from, to, records: keys.length, 'recall@10': +mean(recalls).toFixed(4) });
  }
  console.table(rows);
});
await workspace.close();
