import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { homeAt } from '../src/store/home.ts';
import { openRecords } from '../src/store/records.ts';
import { range } from '../src/support/collections.ts';
import { BIN, cli, cliJson, fileWith, jsonLines, scratch } from './support/harness.ts';
import { ACCEPT_ALL, inventedWard, SICK } from './support/homes.ts';
import { hubStandIn } from './support/hub-stand-in.ts';
import { inventedPapers } from './support/invented.ts';
import { contentsOf, inDatabase, releasedHome, serveWithClient } from './support/released-homes.ts';
import { tinyBert } from './support/tiny-bert.ts';

const [NETWORK, TREES] = ['icu-needs-847b584d00', 'icu-needs-f0622dc1c6'];
const TRAIN = ['train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '1'];
const importOf = (folder, name) => ['cohort', 'import', folder, '--format', 'physionet2019', '--name', name];
const papersFile = (count, firstPmid) => fileWith('papers.jsonl', jsonLines(inventedPapers(count, firstPmid)));
const createKey = (name) => ['key', 'create', name, '--role', 'clinician'];
const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });
const activeIn = async (home) => (await cliJson(home, ['model', 'list'])).find(({ active }) => active).version;

/** All that a user can list in a home. */
async function holdingsOf(home) {
  const holdings = [];
  for (const command of ['cohort list', 'model list', 'corpus status', 'audit verify'])
    holdings.push(await cliJson(home, command.split(' ')));
  return holdings;
}

describe('a full disk', () => {
  const NO_ROOM = /^anamnesis: .*disk (is|may be) full/m;

  /** Runs the CLI where no file can grow beyond a size, which any user can arrange. */
  const cramped = (kilobytes, home, args, { env = {}, redirect = '' } = {}) =>
    new Promise((resolve) => {
      const script = `ulimit -f ${2 * kilobytes}; exec "$@" ${redirect}`;
      const words = ['-c', script, 'sh', process.execPath, BIN, ...args, '--home', home];
      execFile('sh', words, { env: { ...process.env, ...env } }, (error, _stdout, stderr) =>
        resolve({ code: error?.code ?? error?.signal ?? 0, stderr }),
      );
    });

  test.each([
    ['a corpus import', () => ['corpus', 'import', papersFile(400, 910_000_001)]],
    ['a cohort import', () => importOf(inventedWard(150), 'ward')],
    ['a cohort that replaces another', () => [...importOf(inventedWard(150), 'simulated'), '--replace']],
    ['a training', () => TRAIN],
    ['a backup', (home) => ['backup', join(home, 'backup')]],
  ])('stops %s with its cause, loses nothing, and is no obstacle once there is room', async (_, argsFor) => {
    const [{ home }, env] = [releasedHome(), await hubStandIn()];
    const [args, before] = [argsFor(home), await holdingsOf(home)];
    // Brings the encoder into its cache, which is not the disk under test.
    if (args[0] === 'corpus') await cliJson(releasedHome().home, ['corpus', 'import', papersFile(71)], env);
    expect(await cramped(64, home, args, { env })).toMatchObject(failure(NO_ROOM));
    expect(await holdingsOf(home)).toEqual(before);
    expect(Object.keys(contentsOf(home)).filter((path) => /draft|^backup/.test(path))).toEqual([]);
    await cliJson(home, args, env);
  });

  test('never leaves a vector index that is cut off', async () => {
    const home = scratch();
    await cliJson(home, ['corpus', 'import', papersFile(600), '--encoder', tinyBert()]);
    const before = contentsOf(home);
    expect(await cramped(64, home, ['corpus', 'reindex'])).toMatchObject(
      failure(/vector index was not written whole/),
    );
    expect(contentsOf(home)).toEqual(before);
  });

  test("is named when it stops the scratch database of a table's import", async () => {
    const mapping = { tables: [{ stay: 'id', hour: 'hour', columns: { hr: 'heart_rate' } }] };
    const args = ['cohort', 'import', fileWith('ward.csv', 'id,hour,hr\n1,0,80\n'), '--format', 'table'];
    args.push('--name', 'ward', '--mapping', fileWith('mapping.json', JSON.stringify(mapping)));
    expect(await cramped(1, scratch(), args)).toMatchObject(failure(NO_ROOM));
  });

  test('is not mistaken for damage by a restore, which would advise discarding the home', async () => {
    const [{ home }, backup] = [releasedHome(), join(scratch(), 'backup')];
    await cliJson(home, ['backup', backup]);
    const result = await cramped(64, home, ['restore', backup, '--replace']);
    expect(result).toMatchObject(failure(NO_ROOM));
    expect(result.stderr).not.toContain('--discard');
  });

  test('under standard output is named too', async () => {
    const redirect = `>> "${fileWith('output', Buffer.alloc(1 << 20))}"`;
    expect(await cramped(1024, releasedHome().home, ['model', 'list'], { redirect })).toMatchObject(
      failure(NO_ROOM),
    );
  });

  test('under the log stops nothing', async () => {
    const [home, log] = [scratch(), fileWith('log', Buffer.alloc(1 << 20))];
    const args = ['cohort', 'simulate', '--stays', '20'];
    expect((await cramped(1024, home, args, { redirect: `2>> "${log}"` })).code).toBe(0);
    expect(await cliJson(home, ['cohort', 'list'])).toMatchObject([{ stays: 20 }]);
  });

  test.runIf(process.platform === 'linux')(
    'gets 507 from a server, which needs no restart afterwards',
    async () => {
      const { home, key, served } = releasedHome();
      const { client, child, stop } = await serveWithClient(home, key);
      const limitTo = (bytes) => execFileSync('prlimit', ['--pid', String(child.pid), `--fsize=${bytes}:`]);
      const answers = [await client.predict(SICK)];
      const outcome = { predictionId: answers[0].id, labels: { intubation: true } };
      const refusal = { status: 507, code: 'storage_full' };

      limitTo(1024);
      await expect(client.predict(SICK, { idempotencyKey: 'again' })).rejects.toMatchObject(refusal);
      await expect(client.recordOutcomes(outcome)).rejects.toMatchObject(refusal);
      await expect(client.promoteModel({ modelVersion: TREES })).rejects.toMatchObject(refusal);
      expect(await client.getPrediction(answers[0].id)).toEqual(answers[0]);

      limitTo('unlimited');
      answers.push(await client.predict(SICK, { idempotencyKey: 'again' }));
      expect(await client.recordOutcomes(outcome)).toEqual({ recorded: 1 });
      await stop('SIGKILL');
      expect(storedIds(home)).toEqual([...served.map(({ answer }) => answer), ...answers].map(({ id }) => id));
      expect([await activeIn(home), (await cliJson(home, ['audit', 'verify'])).valid]).toEqual([NETWORK, true]);
    },
  );
});

const storedIds = (home) =>
  inDatabase(join(home, 'records', 'records.db'), (database) =>
    database.prepare('SELECT id FROM predictions ORDER BY seq').pluck().all(),
  );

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

describe('two commands at once', () => {
  const together = (home, commands, env = {}) =>
    Promise.all(commands.map((args) => cli(home, [...args, '--json'], env)));
  async function allSucceed(home, commands, env = {}) {
    const results = await together(home, commands, env);
    expect(results).toMatchObject(commands.map(() => ({ code: 0 })));
    return results.map(({ stdout }) => JSON.parse(stdout));
  }
  async function expectChainOf(home, entries) {
    const verified = await cliJson(home, ['audit', 'verify']);
    expect(verified).toMatchObject({ valid: true, entries });
    expect(readFileSync(join(home, 'records', 'audit.head'), 'utf8')).toContain(`${entries} ${verified.head}`);
  }
  const ENTRIES = 7;

  test('of two cohorts under one name, one is kept and the other is refused', async () => {
    const home = scratch();
    const results = await together(home, [
      importOf(inventedWard(400), 'ward'),
      importOf(inventedWard(401), 'ward'),
    ]);
    const [kept, refused] = results.toSorted((a, b) => a.code - b.code);
    expect(refused).toMatchObject(failure(/The cohort "ward" exists/));
    expect(await cliJson(home, ['cohort', 'list'])).toEqual([JSON.parse(kept.stdout)]);
  });

  test('two cohorts under different names are both kept', async () => {
    const home = scratch();
    const made = await allSucceed(home, [importOf(inventedWard(200), 'a'), importOf(inventedWard(201), 'b')]);
    expect(await cliJson(home, ['cohort', 'list'])).toEqual(made);
  });

  test('first commands in an empty home all succeed', async () => {
    const home = join(scratch(), 'new');
    await allSucceed(
      home,
      range(6).map((i) => createKey(`key-${i}`)),
    );
    expect(await cliJson(home, ['key', 'list'])).toHaveLength(6);
    await expectChainOf(home, 6);
  });

  test('a writer that is overtaken after its commit leaves the newer audit head in place', async () => {
    const home = scratch();
    const [slow, fast] = [openRecords(homeAt(home)), openRecords(homeAt(home))];
    const event = () => ({ kind: 'test', actor: 'test', detail: {} });
    const advanceHead = slow.audit.advanceHead.bind(slow.audit);
    slow.audit.advanceHead = (...args) => {
      fast.audit.record(event);
      advanceHead(...args);
    };
    slow.audit.record(event);
    for (const { database } of [slow, fast]) database.close();
    await expectChainOf(home, 2);
  });

  test('of the first trainings in a home, two of them the same, exactly one is activated', async () => {
    const home = scratch();
    cpSync(join(releasedHome().home, 'cohorts'), join(home, 'cohorts'), { recursive: true });
    const trained = await allSucceed(home, [TRAIN, TRAIN, [...TRAIN, '--seed', '1']]);
    const versions = (await cliJson(home, ['model', 'list'])).map(({ version }) => version);
    expect(versions.sort()).toEqual([trained[0].version, trained[2].version].sort());
    expect((await cliJson(home, ['audit', 'list'])).filter(({ detail }) => detail.activated)).toHaveLength(1);
    await expectChainOf(home, 3);
  });

  test('of two adaptations of one version, one is promoted and the other waits for a person', async () => {
    const { home } = releasedHome();
    fileWith('anamnesis.json', JSON.stringify(ACCEPT_ALL), home);
    // This home's last switch was a rollback, after which nothing is promoted without a person.
    for (const version of [TREES, NETWORK]) await cliJson(home, ['model', 'promote', version]);
    await cliJson(home, [
      'cohort',
      'simulate',
      ...'--name later --stays 400 --seed 2 --years 2020-2022'.split(' '),
    ]);
    const adapt = (seed) => [
      'adapt',
      '--cohort',
      'later',
      '--onset',
      '2020',
      '--model-version',
      NETWORK,
      '--seed',
      seed,
    ];
    const results = await allSucceed(home, [adapt('1'), adapt('2')]);
    expect(results.map(({ decision }) => decision).sort()).toEqual(['awaiting_approval', 'promoted']);
    expect(await activeIn(home)).toBe(results.find(({ promoted }) => promoted).version);
    await expectChainOf(home, ENTRIES + 4);
  });

  test('a version that is promoted twice is promoted once, so that one rollback undoes it', async () => {
    const { home } = releasedHome();
    const results = await together(home, [
      ['model', 'promote', TREES],
      ['model', 'promote', TREES],
    ]);
    expect(results.filter(({ code }) => code !== 0)).toMatchObject([failure(/already serves/)]);
    expect((await cliJson(home, ['model', 'rollback'])).version).toBe(NETWORK);
  });

  test('a promotion and a rollback each report the version that they really replaced', async () => {
    const { home } = releasedHome();
    const { version } = await cliJson(home, TRAIN);
    await cliJson(home, ['model', 'promote', TREES]);
    const [promotion, rollback] = await allSucceed(home, [
      ['model', 'promote', version],
      ['model', 'rollback'],
    ]);
    const [first, second] = rollback.previous === TREES ? [rollback, promotion] : [promotion, rollback];
    expect([first.previous, second.previous, await activeIn(home)]).toEqual([TREES, first.version, second.version]);
    await expectChainOf(home, ENTRIES + 4);
  });

  test('each change to the corpus is made whole, or told to wait', async () => {
    const home = scratch();
    const imports = [910_000_001, 920_000_001].map((first) => [
      ...['corpus', 'import', papersFile(500, first)],
      ...['--encoder', 'none'],
    ]);
    const refused = (await together(home, imports)).filter(({ code }) => code !== 0);
    expect([[], [failure(/Another command/)]]).toContainEqual(
      refused.map(({ code, stderr }) => ({ code, stderr })),
    );
    expect((await cliJson(home, ['corpus', 'status'])).records).toBe(500 * (2 - refused.length));
  });

  test('commands beside a busy server fail no request and lose no prediction', async () => {
    const [{ home, key, served }, env] = [releasedHome(), await hubStandIn()];
    const { client, stop } = await serveWithClient(home, key);
    const answered = served.map(({ answer }) => answer.id);
    let isBusy = true;
    const commands = [TRAIN, ['model', 'promote', TREES], createKey('new'), ['corpus', 'import', papersFile(90)]];
    const running = allSucceed(home, commands, env).finally(() => {
      isBusy = false;
    });
    const predicting = async () => {
      while (isBusy) answered.push((await client.predict(SICK)).id);
    };
    await Promise.all([running, predicting()]);
    expect(await client.predict(SICK)).toMatchObject({ model: { version: TREES } });
    expect(await client.getCorpus()).toMatchObject({ records: 90 });
    await stop();
    expect(storedIds(home).slice(0, -1)).toEqual(answered);
    await expectChainOf(home, ENTRIES + 3);
  });
});
