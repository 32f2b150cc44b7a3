import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../src/support/bytes.ts';
import { cli, cliJson, fileWith, scratch } from './support/harness.ts';
import { pubmedStandIn } from './support/pubmed-stand-in.ts';
import { contentsOf, inDatabase, releasedHome, serveWithClient } from './support/released-homes.ts';

const raiseDatabase = (path) => inDatabase(path, (database) => database.pragma('user_version = 99'));
const raiseJson = (path) => writeFileSync(path, JSON.stringify({ formatVersion: 99, laidOut: 'otherwise' }));
const raiseHead = (path) => writeFileSync(path, 'laid out otherwise\nformat 99\n');
const CREATE_KEY = ['key', 'create', 'new', '--role', 'steward'];
const MODEL = 'icu-needs-847b584d00';

const refusalOf = (name) => ({
  code: 1,
  stderr: expect.stringMatching(new RegExp(`^anamnesis: .*${name}.* newer Anamnesis; upgrade`, 'm')),
});

test.each([
  ['records/records.db', CREATE_KEY, raiseDatabase],
  ['records/audit.head', CREATE_KEY, raiseHead],
  ['records/audit.head', ['audit', 'verify'], raiseHead],
  ['cohorts/simulated.db', ['cohort', 'describe', 'simulated'], raiseDatabase],
  ['corpus/corpus.db', ['corpus', 'exclude', 'pmid:900000001', '--reason', 'a test'], raiseDatabase],
  ['indexes/vectors.db', ['corpus', 'reindex'], raiseDatabase],
  [`models/${MODEL}/model.json`, ['model', 'show'], raiseJson],
])('a newer %s is refused by %j and left untouched', async (file, args, raise) => {
  const { home } = releasedHome();
  raise(join(home, file));
  const before = contentsOf(home)[file];
  expect(await cli(home, args)).toMatchObject(refusalOf(file));
  expect(contentsOf(home)[file]).toBe(before);
});

test('a newer inbox of fetched records is refused and left untouched', async () => {
  const home = scratch();
  const env = { ANAMNESIS_EUTILS_URL: (await pubmedStandIn([])).url };
  const inbox = fileWith('corpus/inbox.db', '', home);
  raiseDatabase(inbox);
  const before = contentsOf(home)['corpus/inbox.db'];
  expect(await cli(home, ['corpus', 'harvest', '--quick', '--encoder', 'none'], env)).toMatchObject(
    refusalOf('inbox.db'),
  );
  expect(contentsOf(home)['corpus/inbox.db']).toBe(before);
});

test('over HTTP a newer model has its own code, and the other versions still answer', async () => {
  const { home, key, served } = releasedHome();
  raiseJson(join(home, 'models', MODEL, 'model.json'));
  const { client, stop } = await serveWithClient(home, key);
  await expect(client.predict(served[0].request)).rejects.toMatchObject({ status: 500, code: 'newer_format' });
  expect((await client.predict(served[1].request)).model).toEqual(served[1].answer.model);
  await stop();
});

test.each([
  ['backup.json', raiseJson],
  ['records/records.db', raiseDatabase],
])('a backup with a newer %s is refused before anything is restored', async (file, raise) => {
  const [{ home }, backup] = [releasedHome(), join(scratch(), 'backup')];
  await cliJson(home, ['backup', backup]);
  const manifest = JSON.parse(readFileSync(join(backup, 'backup.json'), 'utf8'));
  raise(join(backup, file));
  for (const entry of manifest.files.filter(({ path }) => path === file)) {
    entry.sha256 = sha256(readFileSync(join(backup, file)));
    writeFileSync(join(backup, 'backup.json'), JSON.stringify(manifest));
  }
  const before = [contentsOf(home), contentsOf(backup)];
  expect(await cli(home, ['restore', backup, '--replace'])).toMatchObject(refusalOf(file));
  expect([contentsOf(home), contentsOf(backup)]).toEqual(before);
});

test('a newer key of a rating sheet is refused', async () => {
  const key = fileWith('sheet.key.json', '');
  raiseJson(key);
  expect(await cli(scratch(), ['evaluate', 'ratings', 'sheet.csv', '--key', key])).toMatchObject(
    refusalOf('sheet.key.json'),
  );
});

test('a mapping with a field that this build does not know is refused by that name', async () => {
  const mapping = fileWith('mapping.json', JSON.stringify({ tables: [{ stay: 'id', laterField: 1 }] }));
  const table = fileWith('ward.csv', 'id,hour,heart_rate\n1,0,80\n');
  expect(
    await cli(scratch(), ['cohort', 'import', table, '--format', 'table', '--mapping', mapping, '--name', 'ward']),
  ).toMatchObject({ code: 1, stderr: expect.stringMatching(/mapping\.json.*laterField/) });
});
