import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { homeAt } from '../src/store/home.ts';
import { openRecords } from '../src/store/records.ts';
import { range } from '../src/support/collections.ts';
import {
  activeIn,
  createKey,
  failure,
  importOf,
  NETWORK,
  papersFile,
  storedIds,
  TRAIN,
  TREES,
} from './support/faults.ts';
import { cli, cliJson, fileWith, scratch } from './support/harness.ts';
import { ACCEPT_ALL, inventedWard, SICK } from './support/homes.ts';
import { hubStandIn } from './support/hub-stand-in.ts';
import { releasedHome, serveWithClient } from './support/released-homes.ts';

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
