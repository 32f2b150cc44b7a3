import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TextModel } from '../src/corpus/encoders/text-model.ts';
import { revise } from '../src/corpus/revise.ts';
import { dot } from '../src/stats/descriptive.ts';
import { bytesOf } from '../src/support/bytes.ts';
import { range } from '../src/support/collections.ts';
import { silent } from '../src/support/progress.ts';
import { addGuideline, exclude, include, reindex } from '../src/workflows/corpus-curation.ts';
import { importRecords } from '../src/workflows/corpus-import.ts';
import { corpusStatus, exportToFile, showRecord } from '../src/workflows/corpus-reports.ts';
import { search, withLibrary } from '../src/workflows/evidence.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { cli, expectClose, fileWith, golden, jsonLines, scratch } from './support/harness.ts';
import { inventedPapers } from './support/invented.ts';
import { noise } from './support/noise.ts';
import { articleSet, articleXml } from './support/pubmed-stand-in.ts';
import { tinyBert, tinyMedcpt } from './support/tiny-bert.ts';

function fresh() {
  const workspace = new Workspace(scratch());
  onTestFinished(() => workspace.close());
  return workspace;
}
const add = (workspace, content, encoder = 'none') =>
  importRecords(workspace, {
    files: [fileWith('records', Array.isArray(content) ? jsonLines(content) : content)],
    encoder,
  });
const found = async (workspace, q, options = {}) =>
  (await search(workspace, { q, k: 10, ...options })).results.map(({ id }) => id);
const TITLE = 'An invented title that is long enough to identify a paper';

describe('one paper is one record', () => {
  test('in whatever order its parts arrive', async () => {
    const parts = [
      { pmid: '1', title: TITLE, year: 2015 },
      { doi: '10.5555/a', title: 'Short' },
      { pmid: '1', doi: '10.5555/A', title: TITLE },
    ];
    const copies = [...parts, { title: TITLE.toUpperCase(), year: 2015, journal: 'J' }];
    await fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(copies, { minLength: 4 }), async (records) => {
        const workspace = fresh();
        // The export's title may come last, so PubMed's own record closes the matter.
        await add(workspace, records);
        await add(workspace, articleSet(articleXml({ pmid: 1, title: TITLE, doi: '10.5555/a' })));
        expect((await corpusStatus(workspace)).records).toBe(1);
        expect(await showRecord(workspace, '10.5555/a')).toMatchObject({
          id: 'pmid:1',
          journal: 'J',
          title: TITLE,
        });
      }),
      { seed: 1, numRuns: 24 },
    );
  });

  test('but papers whose ids disagree, or whose titles are common, stay apart', async () => {
    const records = [
      ...['1', '2'].map((pmid) => ({ pmid, doi: '10.5555/shared', title: TITLE, year: 2015 })),
      ...['A', 'B'].map((journal) => ({ title: 'Editorial', year: 2015, journal })),
    ];
    expect((await add(fresh(), records)).records).toBe(4);
  });

  test("an export neither overwrites PubMed's text nor takes back a retraction", async () => {
    const workspace = fresh();
    await add(workspace, articleSet(articleXml({ pmid: 1, title: 'From PubMed', retracted: true })));
    await add(workspace, [{ pmid: '1', title: 'Exported', retracted: false }]);
    expect((await showRecord(workspace, '1')).title).toBe('From PubMed');
    await add(workspace, articleSet(articleXml({ pmid: 1, title: 'From an older baseline' })));
    expect(await showRecord(workspace, '1')).toMatchObject({ title: 'From an older baseline', retracted: true });
  });

  test('MEDLINE text, which has no MeSH ids, keeps those that are known', async () => {
    const workspace = fresh();
    await add(workspace, [{ pmid: '1', title: 'a', mesh: [{ name: 'Sepsis', ui: 'D018805' }] }]);
    await add(workspace, 'PMID- 1\nTI  - a\nMH  - *Sepsis\nMH  - Humans\n');
    expect((await showRecord(workspace, '1')).mesh).toEqual([
      { name: 'Sepsis', ui: 'D018805', major: true },
      { name: 'Humans', major: false },
    ]);
  });

  test('a retraction notice marks its paper, even one that arrives later, and is not cited itself', async () => {
    const workspace = fresh();
    await add(workspace, 'PMID- 9\nTI  - Starch\nROF - J. 2010. PMID: 1\n');
    await add(workspace, [
      { pmid: '1', title: 'Starch' },
      { pmid: '2', title: 'Starch too' },
    ]);
    expect(await found(workspace, 'starch')).toEqual(['pmid:2']);
  });
});

describe('changes', () => {
  test('an update file revises and deletes, in the word index too', async () => {
    const workspace = fresh();
    await add(workspace, [
      { pmid: '1', title: 'apple' },
      { pmid: '2', title: 'apple' },
    ]);
    const update = articleSet(
      `${articleXml({ pmid: 1, title: 'pear' })}<DeleteCitation><PMID>2</PMID></DeleteCitation>`,
    );
    expect(await add(workspace, update)).toMatchObject({ revised: 1, deleted: 1, records: 1 });
    expect([await found(workspace, 'apples'), await found(workspace, 'pears')]).toEqual([[], ['pmid:1']]);
  });

  test('one bad file among good ones changes nothing', async () => {
    const workspace = fresh();
    const { fingerprint } = await add(workspace, inventedPapers(3));
    for (const bad of ['<html>Not found</html>', articleSet(''), '{"title":1}\n']) {
      const files = [fileWith('good', jsonLines(inventedPapers(9))), fileWith('bad', bad)];
      await expect(importRecords(workspace, { files })).rejects.toThrow(/bad: /);
    }
    expect(await corpusStatus(workspace)).toMatchObject({ records: 3, fingerprint });
  });

  test('a reader sees no half-written change, and a second writer is turned away', async () => {
    const workspace = fresh();
    await add(workspace, [{ pmid: '1', title: 'apple' }]);
    await withLibrary(workspace, async (old) => {
      await revise({
        home: workspace.home,
        progress: silent,
        async edit(editor) {
          editor.remove('pmid:1');
          expect(await found(workspace, 'apple')).toEqual(['pmid:1']);
          expect((await cli(workspace.home.root, ['corpus', 'reindex'])).stderr).toMatch(
            /Another command is changing/,
          );
        },
      });
      expect(await found(workspace, 'apple')).toEqual([]);
      expect(await old.search([{ text: 'apple', weight: 1 }], {}, 5)).toMatchObject([{ id: 'pmid:1' }]);
    });
  });

  test('an exclusion follows its paper to a new id, and can be undone', async () => {
    const workspace = fresh();
    await add(workspace, [{ doi: '10.5555/a', title: 'apple' }]);
    await exclude(workspace, 'https://doi.org/10.5555/A', 'off topic');
    await add(workspace, [{ pmid: '1', doi: '10.5555/a', title: 'apple' }]);
    expect(await found(workspace, 'apple')).toEqual([]);
    expect((await showRecord(workspace, '1')).excluded.reason).toBe('off topic');
    await include(workspace, 'doi:10.5555/a');
    expect(await found(workspace, 'apple')).toEqual(['pmid:1']);
  });

  test('a local guideline is marked, and an export gives the same corpus elsewhere', async () => {
    const [workspace, other] = [fresh(), fresh()];
    await add(workspace, [...inventedPapers(5), { title: 'No year, no id' }]);
    const guideline = { file: fileWith('Sepsis bundle.md', 'Our apple protocol.'), title: 'Bundle', year: 2018 };
    const { fingerprint } = await addGuideline(workspace, guideline);
    expect((await search(workspace, { q: 'apple', k: 1 })).results).toMatchObject([
      { id: 'local:Sepsis-bundle', local: true },
    ]);
    const file = join(scratch(), 'all.jsonl');
    await exportToFile(workspace, 'jsonl', file);
    expect((await importRecords(other, { files: [file], encoder: 'none' })).fingerprint).toBe(fingerprint);
    expect((await corpusStatus(other)).withoutYear).toBe(1);
  });

  test('an export to a folder, or under the ending of another format, is refused', async () => {
    const [workspace, folder] = [fresh(), scratch()];
    await add(workspace, inventedPapers(1));
    const exportTo = async (path) => (await cli(workspace.home.root, ['corpus', 'export', path])).stderr;
    expect(await exportTo(folder)).toMatch(/is a folder/);
    expect(await exportTo(join(folder, 'all.csv'))).toMatch(/^anamnesis: An export cannot be \.csv/);
    expect(readdirSync(folder)).toEqual([]);
  });

  const addText = (workspace, text, fields = {}) =>
    addGuideline(workspace, { file: fileWith('a.txt', text), title: 'A', year: 2018, encoder: 'none', ...fields });

  test('a new version of a guideline replaces the old one whole, whatever its line endings', async () => {
    const workspace = fresh();
    await addText(workspace, 'Old.', { url: 'https://hospital.example/old' });
    expect(await addText(workspace, 'One. \r\nTwo.\rThree.\r\n')).toMatchObject({ revised: 1, records: 1 });
    expect(await showRecord(workspace, 'local:a')).toMatchObject({
      abstract: 'One.\nTwo.\nThree.',
      url: undefined,
    });
  });

  test.each([
    ['{\\rtf1 Text}', {}, /no plain text/],
    ['<html><body>Text</body></html>', {}, /no plain text/],
    ['Text', { id: ' ' }, /^id: /],
    ['Text', { title: '' }, /^title: /],
  ])('the guideline %j with %j is refused', (text, fields, message) =>
    expect(addText(fresh(), text, fields)).rejects.toThrow(message),
  );
});

describe('the BERT converter against Python transformers', () => {
  const { cases } = golden('tiny-bert');
  const tokensOf = (model, [title, abstract]) =>
    abstract === undefined ? model.queryTokens(title) : model.articleTokens({ title, abstract });
  const cosine = (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

  test('token ids, truncation and [CLS] vectors, under either way of naming tensors', async () => {
    const rename = (name) =>
      `bert.${name.replace('LayerNorm.weight', 'LayerNorm.gamma').replace('LayerNorm.bias', 'LayerNorm.beta')}`;
    const exact = await TextModel.load(tinyBert(scratch(), { rename }), silent, 'float32');
    const quantised = await TextModel.load(tinyBert(), silent);
    for (const { text, ids, types, vector } of cases) {
      expect(tokensOf(exact, text)).toEqual({ ids, types });
      expectClose(await exact.embed({ ids, types }), vector, 1e-4);
      expect(cosine(await quantised.embed({ ids, types }), Float32Array.from(vector))).toBeGreaterThan(0.999);
    }
  });

  test.each(['float32', 'int8'])(
    'in %s, texts embedded together get the vectors that they get alone',
    async (precision) => {
      const pooled = tinyBert();
      fileWith('1_Pooling/config.json', '{"pooling_mode_mean_tokens":true}', pooled);
      for (const folder of [tinyBert(), pooled]) {
        const model = await TextModel.load(folder, silent, precision);
        const together = await model.embedAll(cases);
        for (const [i, text] of cases.entries())
          expectClose(together[i], await model.embed(text), precision === 'int8' ? 0.02 : 1e-5);
      }
    },
  );

  test("a sentence encoder's own pooling is followed", async () => {
    const folder = tinyBert();
    fileWith('1_Pooling/config.json', '{"pooling_mode_mean_tokens":true}', folder);
    const model = await TextModel.load(folder, silent, 'float32');
    expectClose(await model.embed(model.queryTokens(cases[0].text[0])), cases[0].meanVector, 1e-5);
  });
});

describe('the vector index', () => {
  test('nothing is embedded twice, and another encoder is refused until a reindex', async () => {
    const [workspace, encoder, other] = [fresh(), tinyMedcpt(), tinyBert()];
    expect((await add(workspace, inventedPapers(20), encoder)).embedded).toBe(20);
    expect((await add(workspace, inventedPapers(25), encoder)).embedded).toBe(5);
    await expect(add(workspace, inventedPapers(1), other)).rejects.toThrow(/corpus reindex/);
    await expect(add(workspace, inventedPapers(1), join(encoder, 'MedCPT-Query-Encoder'))).rejects.toThrow(
      /only a part of MedCPT/,
    );
    expect([(await reindex(workspace, other)).embedded, (await reindex(workspace, encoder)).embedded]).toEqual([
      25, 0,
    ]);
    tinyBert(join(encoder, 'MedCPT-Article-Encoder'), { salt: 'retrained' });
    await expect(add(workspace, inventedPapers(26), encoder)).rejects.toThrow(
      /not those that made this corpus's vectors/,
    );
  });

  test("real records replace the demo's notes, and may bring another encoder", async () => {
    const workspace = fresh();
    await add(workspace, [{ id: 'sample:1', title: 'Septic shock' }], tinyBert());
    expect(await add(workspace, inventedPapers(1), tinyMedcpt())).toMatchObject({ records: 1, embedded: 1 });
    expect(await found(workspace, 'septic shock')).toEqual(['pmid:900000001']);
  });

  test('without a hub, the default encoder fails by name and changes nothing', async () => {
    const workspace = fresh();
    await expect(
      importRecords(workspace, { files: [fileWith('a', jsonLines(inventedPapers(1)))] }),
    ).rejects.toThrow(/MedCPT-Article-Encoder could not be fetched/);
    expect(await corpusStatus(workspace)).toEqual({ records: 0 });
  });

  test.each([
    ['missing', (path) => rmSync(path)],
    ['cut off', (path) => writeFileSync(path, readFileSync(path).subarray(0, 999))],
    ['overwritten', (path) => writeFileSync(path, readFileSync(path).fill(255, 200, 900))],
  ])('is rebuilt from the stored vectors when %s', async (_, damage) => {
    const [workspace, encoder] = [fresh(), tinyMedcpt()];
    await add(workspace, inventedPapers(40), encoder);
    const before = await found(workspace, 'septic shock');
    await workspace.close();
    rmSync(join(encoder, 'MedCPT-Article-Encoder'), { recursive: true });
    damage(
      join(
        workspace.home.indexes,
        readdirSync(workspace.home.indexes).find((name) => name.endsWith('.hnsw')),
      ),
    );
    expect(before).toHaveLength(10);
    expect(await found(workspace, 'septic shock')).toEqual(before);
  });
});

describe('precomputed MedCPT chunks', () => {
  const COUNT = 2400;
  const vectors = noise('chunk', [COUNT, 32], 1).data;
  function chunk() {
    const folder = scratch();
    const header = `${`{'descr': '<f4', 'fortran_order': False, 'shape': (${COUNT}, 32), }`.padEnd(117)}\n`;
    const content = range(COUNT).map((i) => [
      i + 1,
      {
        d: i ? `${2000 + (i % 20)}0304` : '',
        t: `Shock ${i}`,
        a: '',
        m: i % 2 ? 'humans|shock, septic!therapy*|shock, septic!' : '',
      },
    ]);
    fileWith(
      'pmids_chunk_0.json',
      JSON.stringify(range(COUNT).map((i) => (i % 2 ? i + 1 : String(i + 1)))),
      folder,
    );
    fileWith('pubmed_chunk_0.json', JSON.stringify(Object.fromEntries(content)), folder);
    fileWith(
      'embeds_chunk_0.npy',
      Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00v\x00${header}`, 'latin1'), bytesOf(vectors)]),
      folder,
    );
    return readdirSync(folder).map((name) => join(folder, name));
  }

  test('need no embedding, and are searched by inner product under any era', async () => {
    const [workspace, encoder] = [fresh(), tinyMedcpt()];
    expect(await importRecords(workspace, { files: chunk(), encoder })).toMatchObject({
      records: COUNT,
      embedded: 0,
      unchanged: 0,
    });
    const model = await TextModel.load(join(encoder, 'MedCPT-Query-Encoder'), silent);
    const query = await model.embed(model.queryTokens('shock'));
    // The wide era goes through the graph, and the single year through the scan.
    for (const era of [
      { from: 2002, to: 2019 },
      { from: 2005, to: 2005 },
    ]) {
      const exact = range(COUNT)
        .filter((i) => 2000 + (i % 20) >= era.from && 2000 + (i % 20) <= era.to)
        .sort((a, b) => dot(query, vectors, 32 * b) - dot(query, vectors, 32 * a));
      expect(await found(workspace, 'shock', { era, method: 'dense' })).toEqual(
        exact.slice(0, 10).map((i) => `pmid:${i + 1}`),
      );
    }
    expect((await showRecord(workspace, '1')).year).toBeUndefined();
  });

  test('are filtered by year and MeSH, with no model at hand', async () => {
    const workspace = fresh();
    const result = await importRecords(workspace, {
      files: chunk(),
      years: { from: 2000, to: 2003 },
      mesh: ['Shock, Septic'],
    });
    expect(result).toMatchObject({ records: COUNT / 10, encoder: 'medcpt' });
    expect((await showRecord(workspace, '2')).mesh).toEqual([
      { name: 'humans', major: false },
      { name: 'shock, septic', major: true },
    ]);
  });

  test('are refused if cut off, or under another encoder', async () => {
    await expect(importRecords(fresh(), { files: chunk(), encoder: tinyBert() })).rejects.toThrow(
      /holds MedCPT's vectors/,
    );
    for (const which of [0, 2]) {
      const files = chunk();
      writeFileSync(files[which], readFileSync(files[which]).subarray(0, -50));
      await expect(importRecords(fresh(), { files })).rejects.toThrow(/cut off/);
    }
  });
});
