import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { beforeAll, describe, expect, test } from 'vitest';
import { builtInTask } from '../src/clinical/tasks.ts';
import { outcomeAt } from '../src/cohort/labels.ts';
import { simulateCohort } from '../src/cohort/simulator.ts';
import { Random } from '../src/stats/random.ts';
import { batches } from '../src/support/collections.ts';
import { store } from '../src/workflows/cohorts.ts';
import { servedDrift } from '../src/workflows/monitor.ts';
import { recordOutcomes } from '../src/workflows/outcomes.ts';
import { predictionRequestSchema, requestFor } from '../src/workflows/requests.ts';
import { servePrediction } from '../src/workflows/served.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { cli, cliJson, fileWith, jsonLines, scratch, serve } from './support/harness.ts';
import { copyOf } from './support/homes.ts';
import { inventedPapers } from './support/invented.ts';

// Septic shock is too rare for cohorts of this size.
const task = { ...builtInTask('icu-needs'), labels: builtInTask('icu-needs').labels.slice(0, 2) };
const later = Array.from(
  simulateCohort({ stays: 2400, seed: 2, years: { from: 2020, to: 2022 } }).stays(),
  ({ stay }) => stay,
);
const ADAPT = ['adapt', '--cohort', 'later', '--seed', '1'];
const original = scratch();
let source;

const keep = (home, name, stays) =>
  store(
    new Workspace(home),
    name,
    'simulated',
    {
      count: stays.length,
      simulated: true,
      stays: () => stays.map((stay) => ({ stay, setAside: [] })),
    },
    true,
  );
const active = async (home) =>
  (await cliJson(home, ['model', 'list'])).filter((model) => model.active).map(({ version }) => version);
const kinds = async (home) => (await cliJson(home, ['audit', 'list'])).map(({ kind }) => kind).reverse();

const freshHome = (settings?) => copyOf(original, settings);

beforeAll(async () => {
  await cliJson(original, ['cohort', 'simulate', '--stays', '4000', '--years', '2008-2013']);
  source = await cliJson(original, [
    'train',
    '--cohort',
    'simulated',
    '--task',
    fileWith('task.json', JSON.stringify(task)),
    '--epochs',
    '8',
  ]);
  await cliJson(original, [
    'corpus',
    'import',
    fileWith('papers.jsonl', jsonLines(inventedPapers(300))),
    '--encoder',
    'none',
  ]);
  await keep(original, 'later', later);
});

describe('an adaptation on a cohort', () => {
  let home;
  let adapted;
  beforeAll(async () => {
    home = freshHome();
    expect(await cliJson(home, ['drift', '--cohort', 'simulated'])).toMatchObject({ triggered: false });
    expect(await cliJson(home, ['drift', '--cohort', 'later'])).toMatchObject({
      triggered: true,
      onset: 2020,
      legs: ['treatment'],
    });
    adapted = await cliJson(home, ADAPT);
  });

  test('is promoted under a new era, and its physiology evidence has not moved', async () => {
    expect(adapted).toMatchObject({
      promoted: true,
      era: { from: 2009, to: 2019 },
      jaccard: { physiology: 1 },
      frozenHash: { after: adapted.frozenHash.before },
    });
    expect(adapted.stability.asServed.jaccard.physiology).toBeLessThan(1);
    expect(await active(home)).toEqual([adapted.version]);
    expect(
      (await cliJson(home, ['evaluate', 'stability', '--cohort', 'later', '--patients', '10'])).jaccard.physiology,
    ).toBe(1);
    expect((await cliJson(home, ['drift', '--cohort', 'later'])).status).toBe('stable');
  });

  test('rescales every physiology attribution by one factor', () => {
    const factors = adapted.importance[0].concepts
      .filter(({ stream, before }) => stream === 'physiology' && before > 0.01)
      .map(({ before, after }) => after / before);
    expect(factors.length).toBeGreaterThan(5);
    expect(Math.max(...factors) - Math.min(...factors)).toBeLessThan(1e-3);
    expect(
      adapted.importance[0].concepts.toSorted((a, b) => b.permutation.before - a.permutation.before)[0].concept,
    ).toMatch(/map|medication_count/);
  });

  test('is in the audit log and on its card', async () => {
    expect(await kinds(home)).toEqual(['training', 'drift', 'adaptation']);
    const { review, adaptation } = await cliJson(home, ['model', 'show', '--html', join(home, 'card.html')]);
    expect([review.metrics, adaptation]).toEqual([
      adapted.metrics,
      { parent: source.version, strategy: 'selective', onset: 2020, replayStays: 500 },
    ]);
  });

  test('is undone by a rollback, while what it served can still be shown', async () => {
    const server = await serve(home);
    const served = await server.post('/v1/predictions', requestFor(later[0], 6));
    expect(await cliJson(home, ['model', 'rollback', '--reason', 'a test'])).toMatchObject({
      version: source.version,
    });
    const { body } = await server.post('/v1/predictions', requestFor(later[0], 6));
    expect([served.body.model.version, body.model.era, body.predictions[0].threshold]).toEqual([
      adapted.version,
      source.era,
      expect.closeTo(source.calibration[0].threshold, 5),
    ]);
    expect((await server.call(`/v1/predictions/${served.body.id}`)).text).toBe(served.text);
    expect((await cli(home, ['model', 'rollback'])).stderr).toContain('none to go back to');
    await server.stop();
  });

  test.each([
    ["UPDATE audit SET entry = replace(entry, 'promoted', 'rejected') WHERE seq = 3", 'entry 3 has been changed'],
    ['DELETE FROM audit WHERE seq = 2', 'entry 2 has been removed'],
    [
      "DELETE FROM audit WHERE seq > 2; UPDATE sqlite_sequence SET seq = 2 WHERE name = 'audit'",
      'entry 3 has been removed',
    ],
  ])('the audit log shows up %s', async (sql, fault) => {
    const copy = scratch();
    cpSync(home, copy, { recursive: true });
    expect(await cliJson(copy, ['audit', 'verify'])).toMatchObject({ valid: true });
    const database = new Sqlite(join(copy, 'records', 'records.db'));
    expect(() => database.exec(sql)).toThrow('append-only');
    database.exec(`DROP TRIGGER audit_is_not_changed; DROP TRIGGER audit_is_not_cut; ${sql}`).close();
    expect(await cli(copy, ['audit', 'verify'])).toMatchObject({ code: 1, stderr: expect.stringContaining(fault) });
  });
});

test('a candidate waits where the settings ask for approval', async () => {
  const home = freshHome({ adaptation: { requireApproval: true } });
  const { decision, version, jaccard } = await cliJson(home, ADAPT);
  expect([decision, await active(home)]).toEqual(['awaiting_approval', [source.version]]);
  expect(await cliJson(home, ['model', 'promote', version])).toMatchObject({ version, jaccard });
});

test('shuffled labels give a rejected candidate, which is kept and not promoted lightly', async () => {
  const [home, donors] = [freshHome(), new Random(1).shuffled(later)];
  const outcomesOf = ({ series }) =>
    Object.fromEntries(
      ['vasopressor', 'invasive_ventilation'].map((id) => [id, series[id] ?? { hours: [0], values: [0] }]),
    );
  await keep(
    home,
    'later',
    later.map((stay, i) => ({ ...stay, series: { ...stay.series, ...outcomesOf(donors[i]) } })),
  );
  const { promoted, version, reasons } = await cliJson(home, ADAPT);
  expect([promoted, reasons.join()]).toEqual([false, expect.stringContaining('interval of AUROC')]);
  expect((await cliJson(home, ['model', 'list'])).at(-1)).toMatchObject({
    version,
    standing: 'rejected',
    active: false,
  });
  expect((await cli(home, ['model', 'promote', version])).stderr).toContain('failed the acceptance rules');
});

test('a silent feed blocks it, and too few cases make it wait', async () => {
  const home = freshHome();
  const blanked = ({ series: { crystalloid_ml, insulin_infusion, vasopressor, ...series }, ...stay }) => ({
    ...stay,
    series,
    unrecorded: ['infusions'],
  });
  await keep(
    home,
    'later',
    later.map((stay, i) => (i % 2 ? stay : blanked(stay))),
  );
  expect(await cliJson(home, ADAPT)).toMatchObject({
    decision: 'blocked',
    promoted: false,
    reasons: [expect.stringContaining('50% of stays have no record of infusions')],
  });
  await keep(home, 'later', later.slice(0, 100));
  expect(await cliJson(home, ADAPT)).toMatchObject({
    decision: 'waiting',
    reasons: expect.arrayContaining([expect.stringContaining('vasopressor: too few positive')]),
  });
  expect(await cliJson(home, ['model', 'list'])).toHaveLength(1);
});

test('a mistake in the settings is named', async () => {
  expect((await cli(freshHome({ acceptance: { maxLoss: 1 } }), ADAPT)).stderr).toMatch(
    /anamnesis.json: acceptance: .*maxLoss/,
  );
  expect((await cli(freshHome(), ADAPT, { ANAMNESIS_DRIFT_MIN_PATIENTS: 'few' })).stderr).toContain(
    'ANAMNESIS_DRIFT_MIN_PATIENTS',
  );
});

describe('a server', () => {
  const drift = { checkEverySeconds: 0.3, windowPatients: 600 };
  const labelsOf = (stay) =>
    Object.fromEntries(task.labels.map((label) => [label.id, outcomeAt(task, label, stay, 6) === 1]));
  async function until(server, isDone) {
    for (;;) {
      const { latest } = (await server.call('/v1/drift')).body;
      if (latest && isDone(latest)) return latest;
      expect((await server.post('/v1/predictions', requestFor(later[0], 6))).status).toBe(200);
      expect(server.log()).not.toContain('failure');
      await sleep(200);
    }
  }
  async function predictFor(server, requests) {
    const ids = [];
    for (const batch of batches(requests, 8))
      for (const { body } of await Promise.all(batch.map((request) => server.post('/v1/predictions', request))))
        ids.push(body.id);
    return ids;
  }

  test('finds drift, waits for labels, and adapts when they come, answering all the while', async () => {
    const home = freshHome({ drift });
    const server = await serve(home);
    const stays = later.slice(0, 1800);
    const ids = await predictFor(
      server,
      stays.map((stay) => ({ ...requestFor(stay, 6), admittedAt: `${stay.year}-06-01T00:00:00Z` })),
    );
    expect(await until(server, (latest) => latest.adaptation)).toMatchObject({
      triggered: true,
      adaptation: { decision: 'waiting' },
    });

    const wrong = await server.post('/v1/outcomes', [
      { predictionId: ids[0], labels: { intubation: true } },
      { predictionId: ids[1], labels: { sepsis: true } },
    ]);
    expect([wrong.status, wrong.body.detail]).toEqual([
      400,
      expect.stringContaining('[1].labels: "sepsis" was not predicted'),
    ]);

    expect(
      (
        await server.post(
          '/v1/outcomes',
          stays.map((stay, i) => ({ predictionId: ids[i], labels: labelsOf(stay) })),
        )
      ).body,
    ).toEqual({ recorded: 3600 });
    await until(
      server,
      (latest) =>
        latest.version !== source.version || (latest.adaptation && latest.adaptation.decision !== 'waiting'),
    );
    const [entry] = (await server.call('/v1/audit')).body.entries;
    expect(entry).toMatchObject({
      kind: 'adaptation',
      actor: 'monitor',
      detail: { decision: 'promoted', era: { from: 2009, to: 2019 } },
    });
    expect((await server.post('/v1/predictions', requestFor(later[0], 6))).body.model.version).toBe(entry.version);
    expect(await kinds(home)).toEqual(['training', 'drift', 'adaptation']);
    await server.stop();
  }, 240_000);

  test('says why a family cannot adapt as the settings ask', async () => {
    const home = freshHome();
    const choice = ['--cohort', 'simulated', '--task', fileWith('task.json', JSON.stringify(task))];
    const { version } = await cliJson(home, ['train', ...choice, '--model', 'rnn', '--epochs', '1']);
    await cliJson(home, ['model', 'promote', version]);
    const workspace = new Workspace(home);
    for (const stay of later.slice(0, 800)) {
      const { id } = await servePrediction(workspace, predictionRequestSchema.parse(requestFor(stay, 6)));
      await recordOutcomes(workspace, { predictionId: id, labels: labelsOf(stay) });
    }
    expect((await servedDrift(workspace, {}, true)).adaptation).toMatchObject({
      decision: 'blocked',
      reasons: [expect.stringMatching(/rnn model cannot be adapted.*adaptation\.strategy/)],
    });
    await workspace.close();
  }, 120_000);

  test('raises a data alert when a feed goes silent', async () => {
    const server = await serve(freshHome({ drift }));
    const silenced = (request) => ({
      ...request,
      observations: request.observations.filter(({ variable }) => !/medication|ordered/.test(variable)),
    });
    await predictFor(
      server,
      later.slice(0, 400).map((stay, i) => (i % 2 ? requestFor(stay, 6) : silenced(requestFor(stay, 6)))),
    );
    expect(await until(server, ({ status }) => status !== 'insufficient_data')).toMatchObject({
      status: 'data_alert',
      dataAlerts: [{ source: 'orders' }],
    });
    await server.stop();
  });
});
