// Input past a limit is refused by name. Where a case has no limit of its own, it once took minutes or all the memory.
import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readSplit } from '../src/cohort/split.ts';
import { loadSheet, openFile } from '../src/cohort/warehouse/sheet.ts';
import { Warehouse } from '../src/cohort/warehouse/warehouse.ts';
import { decodeSafetensors } from '../src/compute/safetensors.ts';
import { chunkOf, readChunk } from '../src/corpus/formats/medcpt-chunk.ts';
import { NpyMatrix } from '../src/corpus/formats/npy.ts';
import { readRecordFile } from '../src/corpus/formats/read.ts';
import { readBeirEntries } from '../src/evidence/evaluation/beir.ts';
import { readMeshTree } from '../src/evidence/evaluation/mesh-tree.ts';
import { readRaters } from '../src/evidence/evaluation/rating-sheet.ts';
import { readQrels, readRun } from '../src/evidence/evaluation/trec.ts';
import { Chart } from '../src/fhir/chart.ts';
import { bundleSchema } from '../src/fhir/resources.ts';
import { parseXgboost } from '../src/predictors/trees/xgboost-format.ts';
import { range } from '../src/support/collections.ts';
import { silent } from '../src/support/progress.ts';
import { parseJson, validate } from '../src/support/validate.ts';
import { predictionRequestSchema } from '../src/workflows/requests.ts';
import { bundleOf, loinc } from './support/fhir.ts';
import { fileWith, scratch } from './support/harness.ts';
import { articleSet, articleXml } from './support/pubmed-stand-in.ts';
import { folderWith, readAll } from './support/reading.ts';
import {
  ADMITTED,
  CHUNK,
  INFUSION,
  npy,
  REQUEST,
  SALINE,
  safetensorsWith,
  TABLES,
  TENSORS,
  xgboostChain,
} from './support/samples.ts';

const MB = 1 << 20;

async function entriesIn(path) {
  const entries = [];
  await readRecordFile(path, (entry) => entries.push(entry));
  return entries;
}
const entriesOf = (content) => entriesIn(fileWith('records', content));
const cohortOf = (format) => (path) => readAll(path, format);
const readChunkWith = (files) =>
  readChunk(chunkOf(join(folderWith({ ...CHUNK, ...files }), 'pmids_chunk_0.json')), () => {});

test.each([
  ['XML', entriesIn, '<PubmedArticleSet>', '<a/>'],
  ['JSON Lines', entriesIn, '', '{"title":"a"}\n'],
  ['MEDLINE', entriesIn, 'PMID- 1\n', '\n'],
  ['qrels', readQrels, '', ' '],
  ['a run', readRun, '', 'q Q0 d 1 1 a\n'],
  ['a MeSH tree', readMeshTree, '', '\n'],
  ['BEIR entries', (path) => readBeirEntries(path).next(), '', '\0'],
  ['a hand-saved table', cohortOf('table'), 'stay_id,hour,hr\n', 'a,1,80\n'],
  ['a published table', cohortOf('meds'), 'subject_id,time,code\n', '1,,A\n'],
])('a gzip bomb of %s is refused', async (_, read, head, unit) => {
  const bomb = fileWith('bomb.csv.gz', gzipSync(head + unit.repeat((4 * MB) / unit.length)));
  await expect(read(bomb)).rejects.toThrow(/bomb.csv.gz unpacks to over 200 times/);
});

test.each([
  ['qrels', readQrels, 64],
  ['a run', readRun, 256],
  ['a MeSH tree', readMeshTree, 16],
  ['a rating sheet', async (path) => readRaters(path, { items: {} }), 64],
])('%s is held in memory, so its size is limited', async (_, read, limit) => {
  const path = fileWith('large', '');
  truncateSync(path, limit * MB + 1);
  await expect(read(path)).rejects.toThrow(`large is larger than the limit of ${limit} MB`);
});

describe('records', () => {
  const titled = (title) => articleSet(articleXml({ pmid: 1, title }));
  const declared = (entities) => titled('&e9;').replace('"pubmed.dtd">', `"pubmed.dtd" [${entities}]>`);
  const laughs = range(9).map((i) => `<!ENTITY e${i + 1} "${`&e${i};`.repeat(10)}">`);

  test.each([
    ['entities that multiply', declared(`<!ENTITY e0 "ha">${laughs.join('')}`), /undefined entity/],
    ['an external entity', declared(`<!ENTITY e9 SYSTEM "file://${fileWith('own', 'text')}">`), /undefined entity/],
    ['deep XML', titled('<i>'.repeat(1000)), /nest too deeply/],
    ['wide XML', titled('<i/>'.repeat(500_000)), /more elements and attributes than the limit/],
    ['deep JSON', `{"title":"a","more":${'['.repeat(1000)}${']'.repeat(1000)}}\n`, /more levels of nesting/],
  ])('a record with %s is skipped', async (_, content, reason) => {
    expect(await entriesOf(content)).toMatchObject([{ kind: 'malformed', reason: expect.stringMatching(reason) }]);
  });

  test.each([
    [
      'an endless XML record',
      `<PubmedArticleSet><PubmedArticle>${'a'.repeat(17 * MB)}`,
      /no record ends within 16 MB/,
    ],
    ['an endless line', `{"title":"${'a'.repeat(17 * MB)}`, /line 1 is longer than the limit of 16 MB/],
    ['a record of blank lines', `TY  - JOUR${'\n'.repeat(500_002)}`, /line 1: .* more lines in the record/],
    ['a list of too many ids', `${'1,'.repeat(1000)}\n`.repeat(1001), /more ids than the limit/],
    ['an endless error', `<eFetchResult><ERROR>${'a'.repeat(MB)}</ERROR></eFetchResult>`, /: a{500}…$/],
  ])('%s is refused', (_, content, message) => expect(entriesOf(content)).rejects.toThrow(message));

  test('a record that spans many chunks is read whole, and so is the next', async () => {
    const abstract = 'a'.repeat(3 * MB);
    const entries = await entriesOf(
      articleSet([1, 2].map((pmid) => articleXml({ pmid, title: 'b', abstract })).join('')),
    );
    expect(entries.map(({ paper }) => paper.abstract.length)).toEqual([3 * MB, 3 * MB]);
  });

  test("a chunk's article is limited, however it nests", () =>
    expect(readChunkWith({ 'pubmed_chunk_0.json': `{"11":${'['.repeat(2 * MB)}` })).rejects.toThrow(
      /limit of 1 MB/,
    ));

  test.each([
    ['2, 0', /1 to 16384 numbers/],
    ['0, 99999999999', /1 to 16384 numbers/],
    ['99999999999, 2', /cut off/],
  ])('vectors of the shape (%s) are refused', (shape, message) =>
    expect(() => new NpyMatrix(fileWith('a.npy', npy(shape)))).toThrow(message),
  );

  test('a folder is not an npy file', () => expect(() => new NpyMatrix(scratch())).toThrow(/not a NumPy/));
});

describe('tables', () => {
  test.each([
    ['lines', '\n'.repeat(1_000_001), /more lines than/],
    ['cells', ','.repeat(5_000_001), /more cells than/],
    ['quotation marks', '"'.repeat(5_000_001), /more quotation marks than/],
    ['characters in a line', 'a'.repeat(3 * MB), /line 2 is longer than the limit of 2 MB/],
  ])('too many %s are refused', (_, rows, message) =>
    expect(() => readSplit(fileWith('split.csv', `id,split\n${rows}`))).toThrow(message),
  );

  const withStays = (from, to) =>
    readAll(folderWith({ ...TABLES, 'stays.csv': TABLES['stays.csv'].replace(from, to) }), 'table');

  test('a year that no integer holds is refused', () =>
    expect(withStays(',2021,', ',1e20,')).rejects.toThrow(/A year or a time is out of range/));

  test("a line that is longer than DuckDB's buffer is refused", () =>
    expect(
      readAll(fileWith('0.csv', `subject_id,time,code\n1,,A\n1,,${'a'.repeat(40 * MB)}\n2,,A\n`), 'meds'),
    ).rejects.toThrow(/0.csv.* line is longer than the limit/));

  test('intervals cannot multiply without end', async () => {
    const drips = `stay_id,hour,endhour,drug\n${'a,0,19999,norepinephrine\n'.repeat(200)}`;
    await expect(readAll(fileWith('drips.csv', drips), 'table')).rejects.toThrow(/more readings in the stay "a"/);
  });

  test.each(['\0', 'a'.repeat(5000)])('a mapping that names an impossible file is refused (%#)', async (file) => {
    const mapping = fileWith('mapping.json', JSON.stringify({ tables: [{ file, stay: 'stay_id' }] }));
    await expect(readAll(folderWith(TABLES), 'table', { mapping })).rejects.toThrow(/cannot be the name of a file/);
  });

  test('a NUL in a code does not end the SQL that quotes it', async () => {
    const { unmapped } = await readAll(
      fileWith('a.csv', 'stay_id,hour,test,value\na,1,HR,80\na,1,HR\0,80\na,1,x\0,1\n'),
      'table',
    );
    expect(unmapped).toEqual({ 'a.csv': ['x\0'] });
  });

  test('a hand-saved table is tidied once, and the copy goes when it is loaded', () =>
    Warehouse.open({ scratch: scratch(), progress: silent }, async (warehouse) => {
      const file = fileWith('a.csv', 'a,b\n1,2\n');
      await (await openFile(warehouse, file, () => true)).from(true);
      fileWith('a.csv', 'a,b\n1,2\n3,4\n', join(file, '..'));
      const { table } = await loadSheet(warehouse, file, { columns: { a: 'a' }, handSaved: true });
      expect(await warehouse.count(table)).toBe(1);
      expect(readdirSync(warehouse.folder).join()).not.toContain('.csv');
      warehouse.close();
    }));
});

test.each([
  [
    'a number',
    () => readAll(fileWith('p.psv', `HR|ICULOS\n${'1'.repeat(MB)}x|1\n`), 'physionet2019'),
    /not a number/,
  ],
  ['a score', () => readRun(fileWith('run', `q Q0 d 1 ${'1'.repeat(MB)}x a\n`)), /not a number/],
  ['a gain', () => readQrels(fileWith('qrels', 'q 0 d 1e999\n')), /not a number/],
  [
    'a place in the MeSH tree',
    () => readMeshTree(fileWith('tree', `a;A00${'.1'.repeat(7 * MB)}x\n`)),
    /not name;tree/,
  ],
  ['a gap in a model', async () => parseXgboost(`[${' '.repeat(MB)}]`), /not an XGBoost model/],
])('%s of any size is refused', (_, read, message) => expect(read()).rejects.toThrow(message));

describe('JSON', () => {
  test.each(['[', '{', ':'])('a million of %s are refused unparsed', (mark) =>
    expect(() => parseJson(mark.repeat(1_000_001))).toThrow(/more lists, objects or fields/),
  );

  test('a large request is checked only up to its first fault, and a small one in full', () => {
    const check = (count) => () =>
      validate(predictionRequestSchema, { ...REQUEST, observations: range(count).map(() => ({})) });
    expect(check(100)).toThrow(/and 295 more$/);
    expect(check(20_000)).toThrow(/^observations\[0\].hour: [^;]*$/);
  });

  test('an object has a limit of fields', () => {
    const context = Object.fromEntries(range(100_001).map((i) => [`v${i}`, []]));
    expect(() => validate(predictionRequestSchema, { ...REQUEST, context })).toThrow(/more fields in one object/);
  });
});

describe('models', () => {
  test.each([
    ['a header of null', safetensorsWith('null'), /expected object/],
    ['a header of any claimed size', Buffer.alloc(64, 0xff), /cut off/],
    [
      'tensors that share their bytes',
      safetensorsWith(JSON.stringify({ ...TENSORS, c: TENSORS.a })),
      /tensor c overlaps/,
    ],
  ])('safetensors with %s are refused', (_, file, message) =>
    expect(() => decodeSafetensors(file)).toThrow(message),
  );

  test('a tree has a limit of depth', () => {
    expect(parseXgboost(JSON.stringify(xgboostChain(256))).forest.feature).toHaveLength(513);
    expect(() => parseXgboost(JSON.stringify(xgboostChain(257)))).toThrow(/tree 0: there are more levels/);
  });

  test.each([
    ['"best_iteration":"0"', '"best_iteration":"-2"', /best_iteration/],
    ['"num_parallel_tree":"1"', '"num_parallel_tree":"0"', /num_parallel_tree/],
    ['"sum_hessian":[2', '"sum_hessian":[1e39', /sum_hessian\[0\]/],
    ['"sum_hessian":[2', '"sum_hessian":[1e-50', /sum_hessian of 0/],
  ])('%s cannot become %s', (from, to, message) =>
    expect(() => parseXgboost(JSON.stringify(xgboostChain(1)).replace(from, to))).toThrow(message),
  );
});

describe('FHIR', () => {
  const chartOf = (resources) =>
    new Chart(validate(bundleSchema, bundleOf([...ADMITTED, ...resources])).entry, { codes: {}, icuLocations: [] });

  test('infusions cannot multiply without end', () => {
    const endless = { ...INFUSION, effectivePeriod: { start: '2021-03-01T09:00:00Z' } };
    const chart = chartOf([SALINE, ...range(20).map(() => endless)]);
    expect(() => chart.requestAt(chart.events(Date.parse('2030-01-01')), 20_000)).toThrow(/more readings than/);
  });

  test('a bundle has a limit of entries', () =>
    expect(() => chartOf(range(200_000).map(() => undefined))).toThrow(/entry: Too big/));

  test('unreadable resources are not collected without end', () =>
    expect(() => chartOf(range(20_001).map(() => ({ resourceType: 'Observation' }))).events(0)).toThrow(
      /Too many resources cannot be read: Observation: code/,
    ));

  test.each([
    ['a unit of open braces', { valueQuantity: { value: 1, unit: '{'.repeat(MB) } }, /not a unit/],
    ['an endless reference', { subject: { reference: 'a'.repeat(2001) } }, /subject.reference: Too big/],
    ['an endless list of codings', { code: { coding: range(201).map(() => ({})) } }, /code.coding: Too big/],
  ])('%s is a fault', (_, more, message) => {
    const chart = chartOf([{ resourceType: 'Observation', code: loinc('8867-4'), ...more }]);
    chart.events(0);
    expect(chart.faults.join()).toMatch(message);
  });
});
