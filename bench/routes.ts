// Every route, with 5,000 generated records and short stays, and with 100,000 and long ones. Patients are simulated.
import { cpSync } from 'node:fs';
import { simulateCohort } from '../src/cohort/simulator.ts';
import { median } from '../src/stats/descriptive.ts';
import { range } from '../src/support/collections.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { bundleOf, hookFor, resourcesFor } from '../test/support/fhir.ts';
import { baseEncoderHome, realPapers } from './generated-corpus.ts';
import { cli, emptyHome, serve, timeEach } from './harness.ts';
import { staysOf } from './patients.ts';

const CALLS = 30;
const stays = await staysOf(simulateCohort({ stays: CALLS, seed: 779 }));
const titles = realPapers().map(({ title }) => encodeURIComponent(title.split(' ').slice(0, 6).join(' ')));
const table: Record<string, Record<string, string>> = {};
process.env.ANAMNESIS_CDS_HOOKS_CARDS_BELOW_THRESHOLD = 'true';

for (const [size, records, copies] of [
  ['small', 5000, 1],
  ['large', 100_000, 20],
] as const) {
  const home = emptyHome('routes');
  cpSync(await baseEncoderHome(records), home, { recursive: true });
  const { version } = cli(home, 'train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '1').result;
  const server = await serve(home);
  console.log(`${records} records: ready in ${server.secondsToReady.toFixed(1)} s`);

  /** Calls a route once for each stay, and gives the answers. */
  const time = async (
    route: string,
    callFor: (i: number) => { id?: string; query?: string; body?: object } = () => ({}),
  ) => {
    const calls = range(CALLS)
      .map(callFor)
      .map(({ id = '', query = '', body }) => ({
        path: route.split(' ')[1]!.replace('{id}', id) + query,
        json: body && JSON.stringify(body),
      }));
    const answers: string[] = [];
    const times = await timeEach(calls, async ({ path, json }) => answers.push(await server.post(path, json)));
    table[route] = { ...table[route], [size]: `${median(times).toFixed(1)} (${Math.max(...times).toFixed(0)})` };
    return (i: number) => JSON.parse(answers[i]!);
  };

  const requests = stays.map((stay) => {
    const { observations, ...request } = requestFor(stay, 6);
    const repeated = observations.flatMap((one) =>
      range(copies).map((i) => ({ ...one, hour: one.hour * (1 - i / 1000) })),
    );
    return { task: 'icu-needs', ...request, observations: repeated };
  });
  const resources = requests.map((request) =>
    resourcesFor({ ...request, context: { age: 60, sex: 'male' } }, Date.now() - 6.1 * 3_600_000),
  );
  const predicted = await time('POST /v1/predictions', (i) => ({ body: requests[i] }));
  await time('POST /v1/prediction-batches', () => ({ body: { requests: requests.slice(0, 10) } }));
  for (const route of ['', '/readings', '/counterfactuals'])
    await time(`GET /v1/predictions/{id}${route}`, (i) => ({ id: predicted(i).id }));
  await time('GET /v1/fhir/RiskAssessment/{id}', (i) => ({ id: predicted(i).id }));
  await time('POST /v1/counterfactuals', (i) => ({ body: requests[i] }));
  await time('POST /v1/outcomes', (i) => ({
    body: { predictionId: predicted(i).id, labels: { vasopressor: true } },
  }));
  await time('POST /v1/evidence', (i) => {
    const { label, drivers } = predicted(i).predictions[i % 3];
    return { body: { label, drivers, era: { from: 1990 + i, to: 2000 + i } } };
  });
  await time('GET /v1/search', (i) => ({ query: `?q=${titles[i]}&era=2009-2019` }));
  await time('POST /v1/fhir/predictions', (i) => ({
    query: '?task=icu-needs&hour=6',
    body: bundleOf(Object.values(resources[i]!).flat()),
  }));
  const carded = await time('POST /cds-services/{id}', (i) => ({ id: 'icu-needs', body: hookFor(resources[i]) }));
  await time('POST /cds-services/{id}/feedback', (i) => {
    const feedback = {
      card: carded(i).cards[0]?.uuid ?? '',
      outcome: 'accepted',
      outcomeTimestamp: new Date().toISOString(),
    };
    return { id: 'icu-needs', body: { feedback: [feedback] } };
  });
  await time('GET /v1/models/{id}', () => ({ id: version }));
  await time('GET /v1/drift', () => ({ query: '?task=icu-needs' }));
  const plain =
    '/v1/predictions /v1/corpus /v1/models /v1/audit /v1/audit/verification /cds-services /healthz /readyz /metrics';
  for (const path of plain.split(' ')) await time(`GET ${path}`);
  const versions = [version, predicted(0).model.version];
  await time('POST /v1/promotions', (i) => ({ body: { modelVersion: versions[i % 2] } }));
  await time('POST /v1/rollbacks', () => ({ body: { task: 'icu-needs' } }));
  const { paths } = (await time('GET /openapi.json'))(0);
  await server.stop();

  const routes = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((verb) => `${verb.toUpperCase()} ${path}`),
  );
  const untimed = routes.filter((route) => !table[route]);
  if (untimed.length > 0) throw new Error(`Not timed: ${untimed.join(', ')}`);
}
console.log('median ms (slowest), from the moment that the server is ready');
console.table(table);
