import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { counterfactualsSchema, predictionSchema } from '../src/http/responses.ts';
import { range, sum } from '../src/support/collections.ts';
import { cli, cliJson, fileWith, scratch, serve } from './support/harness.ts';
import { inventedPsv } from './support/invented.ts';

const home = scratch();
const requestWith = (readings) => ({
  stayId: 'a',
  hour: 10,
  context: { age: 60, sex: 'male' },
  observations: range(10).flatMap((i) =>
    Object.entries(readings).map(([variable, value]) => ({ hour: i + 1, variable, value })),
  ),
});
const SEPTIC = requestWith({ heart_rate: 115, temperature: 38.6, map: 62 });
const WELL = { heart_rate: 78, temperature: 37, map: 82 };
let server;

beforeAll(async () => {
  const folder = scratch();
  for (const i of range(330)) fileWith(`p${i}.psv`, inventedPsv(i, i % 3 === 0, 0), folder);
  await cliJson(home, ['cohort', 'import', folder, '--format', 'physionet2019', '--name', 'invented']);
  const choice = ['--cohort', 'invented', '--task', 'sepsis', '--era', '2009-2019'];
  await cliJson(home, ['train', ...choice, '--model', 'ensemble', '--epochs', '2']);
  server = await serve(home);
}, 300_000);

const predict = async (request) => (await server.post('/v1/predictions', request)).body;

test('a prediction has an interval about its probability', async () => {
  const [{ probability, interval, lowConfidence, alert }] = predictionSchema.parse(
    await predict(SEPTIC),
  ).predictions;
  expect([alert, typeof lowConfidence, interval.low < probability, interval.high >= probability]).toEqual([
    true,
    'boolean',
    true,
    true,
  ]);
});

test('KernelSHAP gives drivers that add up, and an explainer that the model lacks is refused by name', async () => {
  const [own] = (await predict({ ...SEPTIC, explainer: 'kernel-shap' })).predictions;
  expect(own.completenessError).toBeLessThan(1e-4);
  expect(['heart_rate', 'temperature', 'map']).toContain(own.drivers[0].concept);
  const refusal = await predict({ ...SEPTIC, explainer: 'relevance' });
  expect(refusal).toMatchObject({
    status: 400,
    detail: expect.stringContaining('has no relevance; use one of native'),
  });
});

test('a counterfactual takes the risk below the threshold when it is sent as a stay, and is not stored', async () => {
  const { id } = await predict(SEPTIC);
  const { body } = await server.post('/v1/counterfactuals', { ...SEPTIC, stayId: 'what-if' });
  const [{ found, changes, changedProbability }] = counterfactualsSchema.parse(body).counterfactuals;
  expect([found, body.note]).toEqual([true, expect.stringContaining('not treatment advice')]);
  expect((await server.call('/v1/predictions')).text).not.toContain('what-if');
  expect((await server.call(`/v1/predictions/${id}/counterfactuals`)).body.counterfactuals).toEqual(
    body.counterfactuals,
  );

  const observations = SEPTIC.observations.map((one) => {
    const readings = changes.find(({ variable }) => variable === one.variable)?.readings;
    return { ...one, value: readings?.find(({ hour }) => hour === one.hour)?.to ?? one.value };
  });
  const [again] = (await predict({ ...SEPTIC, observations })).predictions;
  expect([again.alert, again.probability]).toEqual([false, expect.closeTo(changedProbability, 4)]);
});

test('a patient without an alert needs no change, and an unknown label is named', async () => {
  const { body } = await server.post('/v1/counterfactuals', requestWith(WELL));
  expect(body.counterfactuals).toMatchObject([{ found: true, changes: [] }]);
  expect((await server.post('/v1/counterfactuals', { ...SEPTIC, label: 'gout' })).body.detail).toMatch(
    /label: .gout. is not one of sepsis/,
  );
});

test('a TCN offers every explainer, and they can be compared', async () => {
  const choice = ['--cohort', 'invented', '--task', 'sepsis'];
  const { version } = await cliJson(home, [
    'train',
    ...choice,
    '--era',
    '2009-2019',
    '--model',
    'tcn',
    '--components',
    'attention',
    '--epochs',
    '3',
  ]);
  const { attention } = await predict({ ...SEPTIC, modelVersion: version, explainer: 'attention' });
  expect([attention.at(-1).hour, sum(attention.map(({ share }) => share))]).toEqual([10, expect.closeTo(1, 2)]);
  const { agreement, stability } = await cliJson(home, [
    'evaluate',
    'explainers',
    ...choice,
    '--model-version',
    version,
    '--patients',
    '5',
  ]);
  expect(agreement.map(({ explainers }) => explainers.join(' and '))).toEqual([
    'native and kernel-shap',
    'native and relevance',
    'kernel-shap and relevance',
    'attention and kernel-shap by hour',
  ]);
  expect(agreement[0].topFive.value).toBeGreaterThan(0.3);
  expect(stability[0].spearman.value).toBeGreaterThan(0.9);
}, 120_000);

test('BRITS beats the mean on hidden readings', async () => {
  const command = ['evaluate', 'imputation', '--cohort', 'invented', '--hours', '14', '--epochs', '25'];
  const [brits, , mean] = (await cliJson(home, command)).methods;
  expect([brits.method, mean.method, brits.mae.value < mean.mae.value]).toEqual(['brits', 'mean', true]);
}, 120_000);

test('the study sets the ensemble beside its members, bedside scores and ablations', async () => {
  const html = join(scratch(), 'study.html');
  const command = ['study', 'sepsis-ensemble', '--cohort', 'invented', '--epochs', '1', '--draws', '20'];
  const study = await cliJson(home, [...command, '--html', html]);
  const testAuroc = (name) => study.systems.find((system) => system.name === name).figures[1].auroc.value;
  expect([testAuroc('ensemble') > 0.95, testAuroc('SIRS') > 0.8, testAuroc('qSOFA')]).toEqual([true, true, 0.5]);
  expect(study.bedside[1].lacking).toEqual(['respiratory rate', 'systolic pressure', 'consciousness']);
  expect(study.switched.map(({ component }) => component)).toEqual([
    'attention',
    'time-weights',
    'brits',
    'synthetic',
  ]);
  expect(study.withoutSofa.variables).toContain('map');
  expect(study.solverError).toBeLessThan(0.01);
  expect(readFileSync(html, 'utf8')).toContain('components that the data lacks');
  expect((await cli(home, [...command, '--task', 'icu-needs'])).stderr).toContain('is no hourly early warning');
}, 400_000);
