// Corpora of any size, generated from real records and their real embeddings.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as tf from '@tensorflow/tfjs';
import type { Era } from '../src/clinical/era.ts';
import { type Paper, textHash } from '../src/clinical/paper.ts';
import { compile } from '../src/compute/program.ts';
import { AUTHORITY } from '../src/corpus/editor.ts';
import { parseRecord } from '../src/corpus/formats/json-lines.ts';
import type { Library } from '../src/corpus/library.ts';
import { revise } from '../src/corpus/revise.ts';
import { Best } from '../src/corpus/search/query.ts';
import { dot, mean } from '../src/stats/descriptive.ts';
import { Random } from '../src/stats/random.ts';
import { homeAt } from '../src/store/home.ts';
import { batches, concatenate, range } from '../src/support/collections.ts';
import { silent } from '../src/support/progress.ts';
import { prepareEvidence, withLibrary } from '../src/workflows/evidence.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { BENCH, referenceHome, spreadOf, timeEach } from './harness.ts';
import { dataPath } from './real-data.ts';

export const DIMENSIONS = 768;
/** Each year has 4% more records than the one before, about as PubMed has. */
const YEARS = range(50).map((i) => 1975 + i);
const GROWTH = YEARS.map((_, i) => 1.04 ** i);

export const realPapers = (): Paper[] =>
  ['icu', 'other'].flatMap((name) =>
    String(gunzipSync(readFileSync(dataPath(`pubmed/${name}.jsonl.gz`))))
      .trim()
      .split('\n')
      .map((line) => parseRecord(JSON.parse(line))),
  );

/**
 * Each half of a vector is one real 384-dimensional embedding, mixed with two others and perturbed. Queries come from
 * embeddings that no record uses.
 */
export async function vectorSource(of: 'records' | 'queries', seed: number): Promise<() => Float32Array> {
  const workspace = new Workspace(referenceHome());
  const real = await withLibrary(workspace, async (library) =>
    Array.from(library.corpus.all(), ({ key }) => key)
      .filter((key) => (key % 20 === 0) === (of === 'queries'))
      .map((key) => library.vectorOf(key)),
  );
  await workspace.close();
  const [random, half] = [new Random(seed), DIMENSIONS / 2];
  const noise = new Float32Array(1 << 20).map(() => random.normal(0, 0.3 / Math.sqrt(half)));
  const pick = () => real[random.integer(real.length)]!;
  return () => {
    const [vector, main] = [new Float32Array(DIMENSIONS), pick()];
    for (const start of [0, half]) {
      const [a, b] = [pick(), pick()];
      const [u, v, at] = [random.uniform(0, 0.7), random.uniform(0, 0.7), random.integer(noise.length - half)];
      for (let i = 0; i < half; i++) vector[start + i] = main[i]! + u * a[i]! + v * b[i]! + noise[at + i]!;
    }
    const length = Math.sqrt(dot(vector, vector));
    for (let i = 0; i < DIMENSIONS; i++) vector[i]! /= length;
    return vector;
  };
}

/** Publishes `count` records in a home, and says how many seconds it took to store them and then to index them. */
export async function generateCorpus(home: string, count: number, { abstracts = true, encoder = 'medcpt' } = {}) {
  const [papers, nextVector, random] = [realPapers(), await vectorSource('records', 1), new Random(1)];
  const start = performance.now();
  let stored = 0;
  await revise({
    home: homeAt(home),
    progress: silent,
    encoder,
    edit(editor, embedder) {
      for (const numbers of batches(range(count), 5000)) {
        const records = numbers.map((i) => {
          const { title, abstract } = papers[i % papers.length]!;
          const paper = { pmid: String(i + 1), title: `${title} ${i}`, year: YEARS[random.weighted(GROWTH)] };
          return editor.put({ ...paper, ...(abstracts && { abstract }) }, AUTHORITY.jsonLines);
        });
        embedder?.store.put(
          embedder.articles,
          records.map((paper) => [textHash(paper), nextVector()]),
        );
      }
      stored = performance.now();
    },
  });
  return {
    storing: Math.round((stored - start) / 1000),
    indexing: Math.round((performance.now() - stored) / 1000),
  };
}

export const BASE_ENCODER = 'google-bert/bert-base-uncased';

/** The reference models with a generated corpus under a BERT-base encoder, which costs what MedCPT does. Made once. */
export async function baseEncoderHome(records = 5000): Promise<string> {
  const home = join(BENCH, `base-${records}`);
  if (existsSync(home)) return home;
  for (const part of ['models', 'records', 'cohorts'])
    cpSync(join(referenceHome(), part), join(home, part), { recursive: true });
  await generateCorpus(home, records, { encoder: BASE_ENCODER });
  // Embeds the search phrases, as a first server would.
  const workspace = new Workspace(home);
  for (const { task } of workspace.versions()) {
    const model = await workspace.model({ task });
    await withLibrary(workspace, (library) => prepareEvidence(library, model));
  }
  await workspace.close();
  return home;
}

/** For each year, and each query, the ten best of an exact search. */
async function exactByYear(library: Library, queries: Float32Array[]) {
  const ROWS = 2000;
  const program = await compile(
    { records: [ROWS, DIMENSIONS] },
    ({ records }) => ({
      scores: tf.matMul(tf.tensor(concatenate(queries), [queries.length, DIMENSIONS]), records, false, true),
    }),
    'all',
  );
  const years = [];
  for (const { year, keys } of library.selection({}).strata) {
    const best = queries.map(() => new Best(10));
    for (const some of batches(keys, ROWS)) {
      const records = new Float32Array(ROWS * DIMENSIONS);
      for (const [row, key] of some.entries()) records.set(library.vectorOf(key), row * DIMENSIONS);
      const { scores } = await program.run({ records });
      best.forEach((own, query) => {
        for (let row = 0; row < some.length; row++) own.offer(some[row]!, scores[query * ROWS + row]!);
      });
    }
    years.push({ year: year!, best });
  }
  await program.close();
  return years;
}

/** The time of a search for ten records, and its recall against an exact one, under wide and narrow eras. */
export async function timeAndRecall(library: Library, seed = 2) {
  const queries = range(200).map(await vectorSource('queries', seed));
  const exact = await exactByYear(library, queries);
  const eras: Era[] = [
    [1975, 2024],
    [2009, 2019],
    [2019, 2019],
    [1990, 1990],
  ].map(([from, to]) => ({ from: from!, to: to! }));
  const warmUp = range(30).map(await vectorSource('queries', 0));
  const rows = [];
  for (const era of eras) {
    const selection = library.selection({ era });
    const found: number[][] = [];
    const search = async (query: Float32Array) =>
      (await library.engine.nearest(query, selection, 10)).map(({ key }) => key);
    await timeEach(warmUp, search);
    const times = await timeEach(queries, async (query) => found.push(await search(query)));
    const recalls = found.map((keys, query) => {
      const all = exact.flatMap(({ year, best }) => (year >= era.from && year <= era.to ? best[query]!.found : []));
      const tenBest = all.sort((a, b) => b.score - a.score).slice(0, 10);
      return tenBest.filter(({ key }) => keys.includes(key)).length / 10;
    });
    rows.push({ ...era, records: selection.count, ...spreadOf(times), 'recall@10': +mean(recalls).toFixed(4) });
  }
  return rows;
}
