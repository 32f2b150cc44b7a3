// What every search engine must do. It runs on the embedded one in `npm test`, and on OpenSearch with the real-data tests.
import fc from 'fast-check';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { textHash } from '../../src/clinical/paper.ts';
import { AUTHORITY } from '../../src/corpus/editor.ts';
import { revise } from '../../src/corpus/revise.ts';
import { dot, mean } from '../../src/stats/descriptive.ts';
import { range } from '../../src/support/collections.ts';
import { silent } from '../../src/support/progress.ts';
import { exclude, include, reindex } from '../../src/workflows/corpus-curation.ts';
import { evidenceFor, withLibrary } from '../../src/workflows/evidence.ts';
import { evidenceRequestSchema } from '../../src/workflows/requests.ts';
import { Workspace } from '../../src/workflows/workspace.ts';
import { cliJson, fileWith, jsonLines, scratch } from './harness.ts';
import { inventedPapers } from './invented.ts';
import { noise } from './noise.ts';
import { tinyBert } from './tiny-bert.ts';

const opened: Workspace[] = [];
afterEach(async () => {
  for (const workspace of opened) await workspace.close();
});

export function homeWith(search, folder = scratch()) {
  fileWith('anamnesis.json', JSON.stringify({ search }), folder);
  opened.push(new Workspace(folder));
  return opened.at(-1);
}

export const vectorFor = (text) => noise(text, [16], 1).data;

/** Adds papers, each with the vector of its title, so that no encoder runs. */
export const put = ({ home }, papers, more = {}) =>
  revise({
    home,
    progress: silent,
    edit(editor, embedder) {
      const stored = papers.map((paper) => editor.put(paper, AUTHORITY.jsonLines));
      embedder.store.put(
        embedder.articles,
        stored.map((paper) => [textHash(paper), vectorFor(paper.title)]),
      );
    },
    ...more,
  });

const pmidsOf = (library, hits) => hits.map(({ key }) => library.paper(key).paper.pmid);

export const nearestIn = async (library, text, scope = {}, limit = 10) =>
  pmidsOf(library, await library.engine.nearest(vectorFor(text), library.selection(scope), limit));
export const matchesIn = async (library, text, scope = {}, limit = 10) =>
  pmidsOf(library, await library.search([{ text, weight: 1 }], scope, limit, 'bm25'));

/** What both ways of searching find, which must be the same where every record holds the word. */
export function foundIn(workspace, word, scope = {}) {
  return withLibrary(workspace, async (library) => {
    const byWords = (await matchesIn(library, word, scope)).sort();
    expect((await nearestIn(library, word, scope)).sort()).toEqual(byWords);
    return byWords;
  });
}

const apple = (pmid, fields = {}) => ({ pmid: String(pmid), title: `Apple ${pmid}`, year: 2010, ...fields });

export function engineContract(settings: () => object) {
  const fresh = () => homeWith(settings());

  describe('nearest', () => {
    const papers = inventedPapers(4000);
    let large;
    beforeAll(async () => {
      large = fresh();
      await put(large, papers);
    });

    test('finds what an exact search finds, under any era', () =>
      withLibrary(large, async (library) => {
        const year = fc.integer({ min: 2000, max: 2023 });
        const recalls = [];
        for (const [i, [a, b]] of fc.sample(fc.tuple(year, year), { seed: 1, numRuns: 40 }).entries()) {
          const era = { from: Math.min(a, b), to: i % 4 ? Math.max(a, b) : Math.min(a, b) };
          const query = vectorFor(`query ${i}`);
          const exact = papers
            .filter((paper) => paper.year >= era.from && paper.year <= era.to)
            .map(({ pmid, title }) => ({ pmid, score: dot(query, vectorFor(title)) }))
            .sort((x, y) => y.score - x.score);
          const found = await nearestIn(library, `query ${i}`, { era });
          expect(found).toEqual(exact.map(({ pmid }) => pmid).filter((pmid) => found.includes(pmid)));
          recalls.push(exact.slice(0, 10).filter(({ pmid }) => found.includes(pmid)).length / 10);
        }
        expect(mean(recalls)).toBeGreaterThanOrEqual(0.98);
      }));

    test('scores by the inner product, below zero too, and gives all of a small selection', () =>
      withLibrary(large, async (library) => {
        const [query, selection] = [vectorFor('query'), library.selection({ era: { from: 2003, to: 2003 } })];
        const hits = await library.engine.nearest(query, selection, 200);
        expect([hits.length, hits[0].score > 0, hits.at(-1).score < 0]).toEqual([167, true, true]);
        for (const { key, score } of hits) expect(score).toBeCloseTo(dot(query, library.vectorOf(key)), 4);
      }));
  });

  test('words are stemmed, folded and weighed, and a title counts for more', async () => {
    const workspace = fresh();
    await put(workspace, [
      { pmid: '1', title: 'Pears', abstract: 'Ventilated Sjögren' },
      { pmid: '2', title: 'Ventilation', abstract: 'Plums cherries' },
      ...range(8).map((i) => apple(i + 3)),
    ]);
    await withLibrary(workspace, async (library) => {
      expect(await matchesIn(library, 'VENTILATING')).toEqual(['2', '1']);
      expect(await matchesIn(library, 'sjogren')).toEqual(['1']);
      const weighed = async (pear, plum) => {
        const terms = Object.entries({ pear, plum }).map(([text, weight]) => ({ text, weight }));
        return pmidsOf(library, await library.search(terms, {}, 5, 'bm25'));
      };
      expect([await weighed(5, 1), await weighed(1, 5)]).toEqual([
        ['1', '2'],
        ['2', '1'],
      ]);
      expect(await matchesIn(library, 'the of')).toEqual([]);
      expect(await matchesIn(library, '"pear* NOT {words}: \\ OR /app.*/')).toEqual(['1']);
    });
  });

  test('a scope leaves out other years, other populations and what may not be cited', async () => {
    const workspace = fresh();
    await put(workspace, [
      apple(1),
      apple(2, { year: 2011 }),
      apple(3, { year: undefined }),
      apple(4, { title: 'Apple in rats' }),
      apple(5, { title: 'Apple in children' }),
      apple(6, { retracted: true }),
    ]);
    const era = { from: 2010, to: 2010 };
    expect(await foundIn(workspace, 'apple')).toEqual(['1', '2', '3', '4', '5']);
    expect(await foundIn(workspace, 'apple', { era, patient: 'child' })).toEqual(['1', '5']);
    expect(await foundIn(workspace, 'apple', { era, patient: 'adult' })).toEqual(['1']);
  });

  test('each edition is searched as it stands: revised, redated, retracted, excluded and included again', async () => {
    const workspace = fresh();
    await put(workspace, [apple(1), apple(2), apple(3), apple(4)]);
    await put(workspace, [
      apple(1, { title: 'Apple, revised' }),
      apple(2, { year: 2020 }),
      apple(3, { retracted: true }),
    ]);
    await exclude(workspace, '4', 'off topic');
    expect(await foundIn(workspace, 'apple')).toEqual(['1', '2']);
    expect(await foundIn(workspace, 'apple', { era: { from: 2010, to: 2019 } })).toEqual(['1']);
    await include(workspace, '4');
    expect(await foundIn(workspace, 'apple')).toEqual(['1', '2', '4']);
  });

  test('a reader keeps its edition through an import and a reindex, and a preview leaves no trace', async () => {
    const workspace = fresh();
    await put(workspace, [apple(1)]);
    await withLibrary(workspace, async (old) => {
      await put(workspace, [apple(2)]);
      expect([await nearestIn(old, 'Apple 2', {}, 1), await matchesIn(old, 'apple')]).toEqual([['1'], ['1']]);
      await reindex(workspace, undefined);
      expect(await nearestIn(old, 'Apple 2')).toEqual(['1']);
    });
    let previewed;
    await put(workspace, [apple(3)], {
      async preview(library) {
        previewed = await nearestIn(library, 'apple');
      },
    });
    expect([previewed.sort(), await foundIn(workspace, 'apple')]).toEqual([
      ['1', '2', '3'],
      ['1', '2'],
    ]);
  });

  test.each([
    ['an encoder', tinyBert, ['composed', 'hybrid', 'literal']],
    ['none', () => 'none', ['composed']],
  ])('with %s, the CLI gives the same evidence as a home without settings', async (_, encoderOf, modes) => {
    const [workspace, plain, encoder] = [fresh(), homeWith({}), encoderOf()];
    const file = fileWith('papers.jsonl', jsonLines(inventedPapers(120)));
    for (const { home } of [workspace, plain])
      await cliJson(home.root, ['corpus', 'import', file, '--encoder', encoder]);
    for (const queryMode of modes) {
      const drivers = [{ concept: 'lactate', stream: 'physiology', attribution: 1, value: 5 }];
      const request = evidenceRequestSchema.parse({
        label: 'septic_shock',
        era: { from: 2005, to: 2019 },
        drivers,
        queryMode,
      });
      const cited = async (from) => (await evidenceFor(from, request)).evidence.map(({ id }) => id);
      expect(await cited(workspace)).toHaveLength(5);
      expect(await cited(workspace)).toEqual(await cited(plain));
    }
    const { results } = await cliJson(workspace.home.root, [
      'corpus',
      'search',
      'hip',
      '--era',
      '2004-2004',
      '--method',
      'bm25',
    ]);
    expect(results.map(({ id }) => id)).toEqual(['pmid:900000005']);
  });
}
