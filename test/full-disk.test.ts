import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  activeIn,
  failure,
  holdingsOf,
  importOf,
  NETWORK,
  papersFile,
  storedIds,
  TRAIN,
  TREES,
} from './support/faults.ts';
import { BIN, cliJson, fileWith, scratch } from './support/harness.ts';
import { inventedWard, SICK } from './support/homes.ts';
import { hubStandIn } from './support/hub-stand-in.ts';
import { contentsOf, releasedHome, serveWithClient } from './support/released-homes.ts';
import { tinyBert } from './support/tiny-bert.ts';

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
