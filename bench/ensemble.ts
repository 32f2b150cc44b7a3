// The ensemble of hospital A as it is served: training, explained requests, and counterfactuals sent again as stays.
import { join } from 'node:path';
import type { Change } from '../src/explain/levers.ts';
import { withInterval } from '../src/report/report.ts';
import { median } from '../src/stats/descriptive.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { BENCH, cli, copyOfReference, serve, timeEach } from './harness.ts';
import { unseenOfA } from './patients.ts';

const home = copyOfReference('ensemble');
const choice = ['--cohort', 'A', '--task', 'sepsis', '--split', join(BENCH, 'split-A.csv')];
const trained = cli(home, 'train', ...choice, '--era', '2009-2019', '--model', 'ensemble');
cli(home, 'model', 'promote', trained.result.version);
const [{ auroc, utility }] = cli(home, 'evaluate', 'model', ...choice, '--draws', '200').result.labels;
console.log(`training: ${trained.cost}; test AUROC ${withInterval(auroc)}, utility ${withInterval(utility)}`);

const requests = (await unseenOfA(500)).map((stay) => ({ task: 'sepsis', ...requestFor(stay, stay.span.to) }));

const server = await serve(home);
const post = async (path: string, body: object) => JSON.parse(await server.post(path, JSON.stringify(body)));
const alerted: typeof requests = [];
const predicting = await timeEach(requests, (request) =>
  post('/v1/predictions', request).then(
    ({ predictions }) => predictions[0].alert && alerted.push(request),
    (refusal) => {
      if (!String(refusal).includes('insufficient_data')) throw refusal;
    },
  ),
);
const found: { request: (typeof requests)[number]; changes: Change[] }[] = [];
const searching = await timeEach(alerted, async (request) => {
  const [answer] = (await post('/v1/counterfactuals', request)).counterfactuals;
  if (answer.found) found.push({ request, changes: answer.changes });
});
let crossed = 0;
for (const { request, changes } of found) {
  const observations = request.observations.map((one) => {
    const readings = changes.find(({ variable }) => variable === one.variable)?.readings;
    return { ...one, value: readings?.find(({ hour }) => hour === one.hour)?.to ?? one.value };
  });
  crossed += Number(!(await post('/v1/predictions', { ...request, observations })).predictions[0].alert);
}
await server.stop();
console.log({
  'explained request, median ms': +median(predicting).toFixed(1),
  'counterfactual, median ms': +median(searching).toFixed(1),
  patients: requests.length,
  alerted: alerted.length,
  found: found.length,
  'below the threshold when sent again': crossed,
  'median variables changed': median(found.map(({ changes }) => changes.length)),
});
