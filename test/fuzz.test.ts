// Every parser gives a valid result or a Problem. For a longer run: FUZZ_SCALE=20 FUZZ_SEED=2.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCoefficients } from '../src/adaptation/coefficient-file.ts';
import { isPlausible, variableNamed } from '../src/clinical/catalogue.ts';
import { MAX_HOUR } from '../src/clinical/stay.ts';
import { PARTS, readSplit } from '../src/cohort/split.ts';
import { decodeSafetensors } from '../src/compute/safetensors.ts';
import { PMID } from '../src/corpus/formats/entry.ts';
import { chunkOf, readChunk } from '../src/corpus/formats/medcpt-chunk.ts';
import { readRecordFile } from '../src/corpus/formats/read.ts';
import { readBeirEntries } from '../src/evidence/evaluation/beir.ts';
import { readMeshTree } from '../src/evidence/evaluation/mesh-tree.ts';
import { readRaters } from '../src/evidence/evaluation/rating-sheet.ts';
import { readQrels, readRun } from '../src/evidence/evaluation/trec.ts';
import { Chart } from '../src/fhir/chart.ts';
import { bundleSchema } from '../src/fhir/resources.ts';
import { parseMapping } from '../src/predictors/trees/feature-mapping.ts';
import { marginOf } from '../src/predictors/trees/forest.ts';
import { explainerOf } from '../src/predictors/trees/tree-shap.ts';
import { parseXgboost } from '../src/predictors/trees/xgboost-format.ts';
import { Problem } from '../src/support/problem.ts';
import { parseJson, validate } from '../src/support/validate.ts';
import { predictionRequestSchema, stayOf } from '../src/workflows/requests.ts';
import { fileWith, scratch } from './support/harness.ts';
import { inventedPsv } from './support/invented.ts';
import {
  elementsOf,
  mutatedBytes,
  mutatedCells,
  mutatedFile,
  mutatedJson,
  mutatedText,
  mutatedTree,
  oneMutated,
  sentencesOf,
} from './support/mutations.ts';
import { articleSet } from './support/pubmed-stand-in.ts';
import { readAll } from './support/reading.ts';
import * as samples from './support/samples.ts';

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
const SEED = Number(process.env.FUZZ_SEED ?? 1);
/** Each of these opens a database. */
const DUCKDB_RUNS = 10;

/** `read` asserts that what it read is valid. The sample shows that the damage starts from a readable file. */
function fuzz(name, sample, damaged, read, runs = 250) {
  test(name, { timeout: 120_000 * SCALE }, async () => {
    await read(sample);
    const property = fc.asyncProperty(damaged, async (input) => {
      try {
        await read(input);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        expect(error.message).toMatch(/^.{10,3000}$/s);
        expect(error.message).not.toMatch(/\bundefined\b(?<!received undefined)|\[object /);
      }
    });
    await fc.assert(property, { seed: SEED, numRuns: Math.ceil(runs * SCALE), endOnFailure: true });
  });
}

const folder = scratch();
function saved(content, name = 'input') {
  // Overwriting a file makes some file systems wait for the disk.
  rmSync(join(folder, name), { force: true });
  return fileWith(name, content, folder);
}
/** Each case of a test has the same names, so they can share a folder. */
function savedAll(files) {
  const [own] = Object.keys(files);
  for (const name in files) saved(files[name], join(own, name));
  return join(folder, own);
}
const fuzzFile = (name, sample, read, texts?) =>
  fuzz(name, sample, mutatedFile(sample, texts), (content) => read(saved(content)));
const fuzzJson = (name, sample, read) => fuzz(name, JSON.stringify(sample), mutatedJson(sample), read);

function expectEntry(entry) {
  if (entry.kind === 'malformed')
    return expect(`${entry.position}: ${entry.reason}`).toMatch(/^(line|PMID) .*: ./s);
  const { pmid, title = '', abstract, year = 2000 } = entry.paper ?? entry;
  expect(pmid || title || abstract).toBeTruthy();
  expect(pmid ?? '1').toMatch(PMID);
  expect(Number.isInteger(year) && year >= 1600 && year < 2200).toBe(true);
}

function expectStay({ stayId, span, series, context, year = 2000 }) {
  expect(stayId).toBeTruthy();
  expect(Number.isInteger(year)).toBe(true);
  expect(span.from >= 0 && span.from <= span.to && span.to <= MAX_HOUR).toBe(true);
  for (const [id, value] of Object.entries<number>(context))
    expect(Number.isNaN(value) || isPlausible(variableNamed(id), value), id).toBe(true);
  for (const id in series) {
    const { hours, values } = series[id];
    expect(
      values.every((value) => isPlausible(variableNamed(id), value)),
      id,
    ).toBe(true);
    expect(
      hours.every((hour, i) => hour >= (hours[i - 1] ?? -MAX_HOUR) && hour <= MAX_HOUR),
      id,
    ).toBe(true);
  }
}

describe('records', () => {
  const read = (path) => readRecordFile(path, expectEntry);
  // biome-ignore format: a table
  const elements = elementsOf(
    ['PMID', 'Article', 'ArticleTitle', 'Abstract', 'AbstractText', 'AuthorList', 'Author', 'MeshHeadingList', 'MeshHeading',
      'DescriptorName', 'ELocationID', 'MedlineCitation', 'BookDocument', 'DeleteCitation', 'annotation', 'ERROR'],
    ['Label="AIM"', 'EIdType="doi"', 'MajorTopicYN="Y"', '__proto__="x"'],
  );
  const citations = fc
    .array(elements)
    .map((inner) => articleSet(`<MedlineCitation><PMID>1</PMID>${inner.join('')}</MedlineCitation>`));
  const linesOf = (sample) => sentencesOf(sample.match(/.*\n/g));

  fuzzFile('PubMed XML', samples.XML, read);
  fuzzFile('PubMed XML, by its grammar', samples.XML, read, citations);
  fuzzFile('MEDLINE', samples.MEDLINE, read, fc.oneof(mutatedText(samples.MEDLINE), linesOf(samples.MEDLINE)));
  fuzzFile('RIS', samples.RIS, read, fc.oneof(mutatedText(samples.RIS), linesOf(samples.RIS)));
  fuzzFile('JSON Lines', JSON.stringify(samples.RECORD), read, mutatedJson(samples.RECORD));
  fuzzFile('lists of ids', 'PMID\n11, 12\n90,000,001 # note\nhttps://pubmed.ncbi.nlm.nih.gov/13/\n', read);
  fuzzFile('tables of ids', 'Title,PMID\n"a, b",11\nc,"90,000,001"\n', read);

  const shapes = sentencesOf(['2', '2, ', '0', '9999999999']).map((shape) => samples.npy(shape.slice(0, 24)));
  const chunks = fc.oneof(
    oneMutated(samples.CHUNK, mutatedBytes),
    shapes.map((bytes) => ({ ...samples.CHUNK, 'embeds_chunk_0.npy': bytes })),
    mutatedJson(samples.ARTICLES).map((text) => ({ ...samples.CHUNK, 'pubmed_chunk_0.json': text })),
  );
  fuzz('MedCPT chunks and npy', samples.CHUNK, chunks, (files) =>
    readChunk(chunkOf(join(savedAll(files), 'embeds_chunk_0.npy')), (entry, vector) => {
      expectEntry(entry);
      if (entry.kind === 'paper') expect([1, 2]).toContain(vector().length);
    }),
  );
});

describe('cohorts', () => {
  const read = (format, options?) => async (files) =>
    (await readAll(savedAll(files), format, options)).stays.forEach(expectStay);
  const psv = { 'p1.psv': inventedPsv(1, true).split('\n').slice(0, 4).join('\n') };

  fuzz('physionet2019', psv, oneMutated(psv), read('physionet2019'));
  fuzz('physionet2012', samples.PHYSIONET_2012, oneMutated(samples.PHYSIONET_2012), read('physionet2012'));
  for (const [format, files] of Object.entries({
    table: samples.TABLES,
    'mimic-iv': samples.MIMIC,
    eicu: samples.EICU,
    meds: samples.MEDS,
  }))
    fuzz(format, files, fc.oneof(oneMutated(files), oneMutated(files, mutatedCells)), read(format), DUCKDB_RUNS);
  fuzz(
    'mappings',
    JSON.stringify(samples.MAPPING),
    mutatedTree(samples.MAPPING),
    (text) => read('table', { mapping: saved(text) })(samples.TABLES),
    3 * DUCKDB_RUNS,
  );

  const split = (path) =>
    expect([...PARTS, undefined]).toContain(readSplit(path)({ patientId: 'p1', stayId: 'p1' }));
  const lists = { train: ['p1', 2], test: ['p3'] };
  fuzzFile('split tables', 'patient_id,split\np1,train\np2,"val"\np3,test\n', split);
  fuzzFile('split lists', JSON.stringify(lists), split, mutatedJson(lists));
});

describe('models', () => {
  const header = JSON.stringify(samples.TENSORS);
  const tensors = fc.oneof(
    mutatedJson(samples.TENSORS).map(samples.safetensorsWith),
    mutatedBytes(samples.safetensorsWith(header)),
  );
  fuzz('safetensors', samples.safetensorsWith(header), tensors, (file) => {
    const weights = Object.values(decodeSafetensors(file));
    for (const { shape, data } of weights) expect(data.length).toBe(shape.reduce((a, b) => a * b, 1));
    expect(weights.reduce((bytes, { data }) => bytes + data.byteLength, 0)).toBeLessThan(file.length);
  });

  fuzzJson('XGBoost models', samples.xgboostChain(2), (text) => {
    const booster = parseXgboost(text);
    const row = new Float32Array(booster.features.length).fill(0.5);
    const { expected, shapOf } = explainerOf(booster);
    expect([marginOf(booster, row), expected, ...shapOf(row)].every(Number.isFinite)).toBe(true);
  });

  const pairs = 'theirs,ours\nHR,heart_rate\nLac,lactate\n';
  const ours = ['heart_rate', 'lactate'];
  fuzz('feature mappings', pairs, fc.oneof(mutatedText(pairs), mutatedJson({ HR: 'heart_rate' })), (text) =>
    expect(ours).toEqual(expect.arrayContaining([...parseMapping(text, ours).values()])),
  );

  fuzzJson('coefficient files', samples.COEFFICIENTS, (text) => {
    const numbers = Object.values(readCoefficients(saved(text)).labels).flatMap(({ intercept, terms }) => [
      intercept,
      ...Object.values(terms).flatMap(({ weight, centre }) => [weight, centre]),
    ]);
    expect(numbers.every((number) => Math.abs(number) <= 1e9)).toBe(true);
  });
});

describe('evaluation', () => {
  const qrels = async (path) => {
    const gains = [...(await readQrels(path)).values()].flatMap((judgements) => [...judgements.values()]);
    expect(gains.length > 0 && gains.every(Number.isFinite)).toBe(true);
  };
  fuzzFile('TREC qrels', 'q1 0 d1 2\nq1 0 d2 0\n# note\nq2 0 d1 1\n', qrels);
  fuzzFile('BEIR qrels', 'query-id\tcorpus-id\tscore\nq1\td1\t2\nq2\td1\t1\n', qrels);
  fuzzFile('TREC runs', 'q1 Q0 d1 1 2.5 ours\nq1 Q0 d2 2 1e-3 ours\n', async (path) => {
    for (const ids of (await readRun(path)).values()) expect(new Set(ids).size).toBe(ids.length || Number.NaN);
  });
  fuzzFile('BEIR entries', '{"_id":"d1","title":"One","text":"a"}\n{"_id":2,"text":"b"}\n', async (path) => {
    for await (const entry of readBeirEntries(path))
      expect(entry).toMatchObject({ _id: expect.stringMatching(/^\S+$/), text: expect.any(String) });
  });
  fuzzFile('MeSH trees', 'Shock;C23.550.835\nShock, Septic;C23.550.835.900.712\n', async (path) => {
    for (const { name, place } of await readMeshTree(path)) expect(`${place} ${name}`).toMatch(/^[A-Z][\d.]+ \S/);
  });
  const key = { items: { r1: 'pmid:1', r2: 'pmid:2' } };
  fuzzFile('rating sheets', 'item,title,rating A,rating B\nr1,"a,\nb",2,1\nr2,c,0,\n', (path) => {
    for (const { ratings } of readRaters(path, key))
      for (const [item, rating] of ratings) expect(`${item} ${rating}`).toMatch(/^r[12] [012]$/);
  });
});

describe('requests', () => {
  const read = (json) => expectStay(stayOf(validate(predictionRequestSchema, json)).stay);
  fuzzJson('predictions', samples.REQUEST, (text) => read(parseJson(text)));
  fuzzJson('FHIR bundles', samples.BUNDLE, (text) => {
    const chart = new Chart(validate(bundleSchema, parseJson(text)).entry, { codes: {}, icuLocations: [] });
    read(chart.requestAt(chart.events(Date.parse('2021-03-02T00:00:00Z')), 6));
  });
});
