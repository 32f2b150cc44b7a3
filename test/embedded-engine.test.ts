import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { spansOf } from '../src/corpus/embedded/segments.ts';
import { Best } from '../src/corpus/search/query.ts';
import { dot } from '../src/stats/descriptive.ts';
import { range, sum } from '../src/support/collections.ts';
import { withLibrary } from '../src/workflows/evidence.ts';
import { engineContract, homeWith, nearestIn, put, vectorFor } from './support/engine-contract.ts';

engineContract(() => ({}));

test('every year lies in one segment, and only a single year may be larger than the limit', () => {
  const counts = fc.uniqueArray(fc.tuple(fc.integer({ min: 0, max: 3000 }), fc.integer({ min: 1, max: 30_000 })), {
    selector: ([year]) => year,
  });
  const holds = (byYear) => {
    const spans = spansOf(byYear).map(({ from, to }) => byYear.filter(([year]) => year >= from && year <= to));
    expect(spans.flat().sort()).toEqual(byYear.toSorted());
    for (const own of spans)
      expect(own.length === 1 || sum(own.map(([, records]) => records)) <= 20_000).toBe(true);
  };
  fc.assert(fc.property(counts, holds), { seed: 1 });
});

test('the best of some records are the first of a sort, in whatever order they come', () => {
  const records = fc.uniqueArray(fc.record({ key: fc.nat(), score: fc.integer({ min: -3, max: 3 }) }), {
    selector: ({ key }) => key,
  });
  const holds = (all, limit) => {
    const best = new Best(limit);
    for (const { key, score } of all) best.offer(key, score);
    expect(best.found).toEqual(all.toSorted((a, b) => b.score - a.score || a.key - b.key).slice(0, limit));
  };
  fc.assert(fc.property(records, fc.integer({ min: 1, max: 8 }), holds), { seed: 1 });
});

test('an era spans segments, and a change rewrites only the segments that it touches', async () => {
  const workspace = homeWith({});
  const papers = range(21_000).map((i) => ({ pmid: String(i + 1), title: `Paper ${i}`, year: 2014 + (i % 4) }));
  await put(workspace, papers);
  const files = () => readdirSync(workspace.home.indexes).filter((name) => name.endsWith('.hnsw'));
  const before = files();
  await put(workspace, [{ pmid: '99999', title: 'Late', year: 2017 }]);
  expect([before.length, files().length]).toEqual([2, 3]);

  // A redated record's point stays behind in its old segment.
  const score = ({ title }) => dot(vectorFor('query'), vectorFor(title));
  const exact = papers.filter(({ year }) => year === 2015 || year === 2016).sort((a, b) => score(b) - score(a));
  await put(workspace, [{ ...exact[0], year: exact[0].year === 2015 ? 2016 : 2015 }]);
  expect(
    await withLibrary(workspace, (library) => nearestIn(library, 'query', { era: { from: 2015, to: 2016 } })),
  ).toEqual(exact.slice(0, 10).map(({ pmid }) => pmid));
});
