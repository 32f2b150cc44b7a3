import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { activeIn, failure, NETWORK, papersFile, TRAIN, TREES } from './support/faults.ts';
import { cli, cliJson, scratch } from './support/harness.ts';
import { SICK } from './support/homes.ts';
import { contentsOf, inDatabase, releasedHome, serveWithClient } from './support/released-homes.ts';
import { tinyBert } from './support/tiny-bert.ts';

function flipBit(path, offset?) {
  const bytes = readFileSync(path);
  bytes[offset ?? bytes.length >> 1] ^= 1;
  writeFileSync(path, bytes);
}
const DAMAGE = {
  'cut in half': (path) => truncateSync(path, readFileSync(path).length >> 1),
  emptied: (path) => truncateSync(path),
  'with a bit flipped': (path) => flipBit(path),
};
const damageOf = (file) => failure(new RegExp(`^anamnesis: .*${file} is (missing or )?damaged`, 'm'));

describe('a damaged model', () => {
  const FILES = ['model.json', 'weights.safetensors', 'memory.json.gz', 'memory.safetensors.gz'];

  test.each(FILES.flatMap((file) => ['cut in half', 'with a bit flipped'].map((how) => [file, how])))(
    'is refused by name: %s %s',
    async (file, how) => {
      const { home } = releasedHome();
      DAMAGE[how](join(home, 'models', NETWORK, file));
      expect(await cli(home, ['drift', '--cohort', 'simulated'])).toMatchObject(damageOf(file));
    },
  );

  test('answers damaged_data, hides no other version, and gives way to one without a restart', async () => {
    const { home, key } = releasedHome();
    flipBit(join(home, 'models', NETWORK, 'model.json'));
    const { client, call, stop } = await serveWithClient(home, key);
    await expect(client.predict(SICK)).rejects.toMatchObject({ status: 500, code: 'damaged_data' });
    expect((await call('/readyz')).status).toBe(503);
    const { stdout, stderr } = await cli(home, ['model', 'list']);
    expect([stdout, stderr]).toEqual([expect.stringContaining(TREES), expect.stringContaining(NETWORK)]);
    await cliJson(home, ['model', 'promote', TREES]);
    expect([(await client.predict(SICK)).model.version, (await call('/readyz')).status]).toEqual([TREES, 200]);
    await stop();
  });

  test('is neither promoted nor rolled back to', async () => {
    const { home } = releasedHome();
    await cliJson(home, ['model', 'promote', TREES]);
    flipBit(join(home, 'models', NETWORK, 'weights.safetensors'));
    expect(await cli(home, ['model', 'promote', NETWORK])).toMatchObject(damageOf('weights.safetensors'));
    expect(await cli(home, ['model', 'rollback'])).toMatchObject(damageOf('weights.safetensors'));
    expect(await activeIn(home)).toBe(TREES);
  });

  test('is mended by the same training', async () => {
    const { home } = releasedHome();
    const folder = join(home, 'models', (await cliJson(home, TRAIN)).version);
    const whole = contentsOf(folder);
    flipBit(join(folder, 'weights.safetensors'));
    await cliJson(home, TRAIN);
    expect(contentsOf(folder)).toEqual(whole);
  });
});

test('a damaged vector index is rebuilt, with the same results', async () => {
  const home = scratch();
  // Fewer records would be scanned, and the index never read.
  await cliJson(home, ['corpus', 'import', papersFile(1600), '--encoder', tinyBert()]);
  const search = () => cli(home, ['corpus', 'search', 'lactate', '--method', 'dense', '--json']);
  const { stdout } = await search();
  for (const [how, damage] of Object.entries(DAMAGE)) {
    for (const name of readdirSync(join(home, 'indexes')).filter((file) => file.endsWith('.hnsw')))
      damage(join(home, 'indexes', name));
    expect(await search(), how).toEqual({ code: 0, stdout, stderr: expect.stringContaining('rebuilding') });
  }
  expect(await search()).toEqual({ code: 0, stdout, stderr: '' });
});

describe('a damaged database', () => {
  /** Leaves the header and the schema, so that the file opens and fails only when it is read. */
  function wipeTables(path) {
    const pages = inDatabase(path, (database) =>
      database.prepare('SELECT rootpage FROM sqlite_schema WHERE rootpage > 0').pluck().all(),
    );
    const bytes = readFileSync(path);
    for (const page of pages) bytes.fill(0, (page - 1) * 4096, page * 4096);
    writeFileSync(path, bytes);
  }
  const HARM = { 'cut in half': DAMAGE['cut in half'], emptied: DAMAGE.emptied, 'with pages wiped': wipeTables };
  const READERS = {
    'records/records.db': ['key', 'list'],
    'cohorts/simulated.db': ['cohort', 'describe', 'simulated'],
    'corpus/corpus.db': ['corpus', 'status'],
    'indexes/vectors.db': ['corpus', 'reindex'],
  };

  test.each(Object.keys(READERS).flatMap((file) => Object.keys(HARM).map((how) => [file, how])))(
    'is named, is not backed up as if whole, and is restored: %s %s',
    async (file, how) => {
      const [{ home }, backup, later] = [releasedHome(), join(scratch(), 'backup'), join(scratch(), 'later')];
      await cliJson(home, ['backup', backup]);
      HARM[how](join(home, file));
      expect(await cli(home, READERS[file])).toMatchObject(damageOf(file));
      expect(await cli(home, ['backup', later])).toMatchObject(damageOf(file));
      expect(existsSync(later)).toBe(false);
      await cliJson(home, ['restore', backup, '--discard']);
      await cliJson(home, READERS[file]);
    },
  );

  test.each(Object.keys(HARM))(
    'of records %s answers damaged_data, and opens the server to nobody',
    async (how) => {
      const { home } = releasedHome();
      HARM[how](join(home, 'records', 'records.db'));
      const { call, stop } = await serveWithClient(home);
      expect(await call('/v1/corpus')).toMatchObject({ status: 500, body: { code: 'damaged_data' } });
      await stop();
    },
  );

  test('with one bit of a reading flipped is not learnt from', async () => {
    const home = scratch();
    await cliJson(home, ['cohort', 'simulate', '--stays', '20']);
    const path = join(home, 'cohorts', 'simulated.db');
    const readings = inDatabase(path, (database) => database.prepare('SELECT readings FROM stays').pluck().get());
    flipBit(path, readFileSync(path).lastIndexOf(readings.subarray(0, 64)));
    expect(await cli(home, TRAIN)).toMatchObject(damageOf('simulated.db'));
  });
});

test('an unreadable audit.head fails the check of the chain', async () => {
  const { home } = releasedHome();
  truncateSync(join(home, 'records', 'audit.head'), 20);
  expect(await cli(home, ['audit', 'verify'])).toMatchObject(damageOf('audit.head'));
});
