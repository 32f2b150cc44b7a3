// The selective update beside the same one in PyTorch, then the whole command while a server answers.
import { meanAuroc } from '../src/clinical/examples.ts';
import { joinExamples } from '../src/cohort/features.ts';
import { scaled, withNewTreatments } from '../src/predictors/scaling.ts';
import { quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { silent } from '../src/support/progress.ts';
import { adaptationParts } from '../src/workflows/adapt.ts';
import { makeCandidate } from '../src/workflows/candidate.ts';
import { cohortPatients } from '../src/workflows/recent-patients.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { cli, cliMeanwhile, copyOfReference, importHospital, serve, timeEach } from './harness.ts';
import { trainInPytorch } from './pytorch.ts';

const home = copyOfReference('adaptation');
importHospital(home, 'B', 'B', 'train', 'validation');
cli(home, 'cohort', 'simulate', '--name', 'later', '--stays', '9602', '--seed', '5', '--years', '2020-2022');
const workspace = new Workspace(home);

for (const [task, cohort] of [
  ['icu-needs', 'later'],
  ['sepsis', 'B'],
] as const) {
  const source = await workspace.model({ task });
  const recent = cohortPatients(workspace, source, { cohort });
  const parts = adaptationParts(recent.gate.withoutGaps(recent.examples));
  let epochs = 0;
  const start = performance.now();
  const candidate = await makeCandidate(
    source,
    parts,
    { strategy: 'selective', onset: 2020, origin: recent.origin },
    { ...silent, advance: () => epochs++ },
  );
  const seconds = (performance.now() - start) / 1000;

  const train = joinExamples(source.task, [parts.train, source.memory().replay]);
  const weights = withNewTreatments(source.predictor.save().weights, train);
  const theirs = trainInPytorch(weights, scaled(train, weights), scaled(parts.validation, weights), {
    frozen: true,
    seeds: [42, 123, 7, 2024, 99],
    epochs: 40,
    learningRate: 3e-4,
  });
  console.log(`${task} on ${cohort}, five seeds`);
  console.table({
    ours: {
      seconds: +seconds.toFixed(1),
      epochs,
      validationAuroc: meanAuroc(parts.validation, await candidate.predictor.logits(parts.validation)),
    },
    PyTorch: theirs,
  });
  console.log(`${(theirs.seconds / seconds).toFixed(1)} times faster`);

  const bodies = recent
    .casesFor(parts.validation)
    .map(({ stay, hour }) => JSON.stringify({ task, ...requestFor(stay, hour) }));
  const server = await serve(home);
  let adapting = true;
  const adaptation = cliMeanwhile(home, 'adapt', '--task', task, '--cohort', cohort, '--onset', '2020').finally(
    () => {
      adapting = false;
    },
  );
  // A request that fails throws.
  const times: number[] = [];
  while (adapting)
    times.push(...(await timeEach(bodies.slice(0, 50), (body) => server.post('/v1/predictions', body))));
  const { version } = JSON.parse(await server.post('/v1/predictions', bodies[0]!)).model;
  await server.stop();
  console.log(
    (await adaptation).result.decision,
    `${times.length} requests meanwhile, none failed, 99th percentile ${quantileOfSorted(sorted(times), 0.99).toFixed(0)} ms; ${version} answers now.`,
  );
}
await workspace.close();
