// An explained request with evidence, over HTTP, beside the paper's pipeline in PyTorch, Captum and transformers.
import { join } from 'node:path';
import type { Stay } from '../src/clinical/stay.ts';
import { examplesOf, obstacleAt } from '../src/cohort/features.ts';
import { readPhysionet2019 } from '../src/cohort/formats/physionet2019.ts';
import { simulateCohort } from '../src/cohort/simulator.ts';
import type { StaySource } from '../src/cohort/source.ts';
import { scaled } from '../src/predictors/scaling.ts';
import { median, quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { withLibrary } from '../src/workflows/evidence.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { peer, referenceHome, serve, timeEach } from './harness.ts';
import { hospital, recordIds, referencePart } from './real-data.ts';

const [WARM_UP, TIMED] = [30, 200];

async function staysOf(...sources: StaySource[]): Promise<Stay[]> {
  const stays: Stay[] = [];
  for (const source of sources) for await (const { stay } of source.stays()) stays.push(stay);
  return stays;
}

const home = referenceHome();
const workspace = new Workspace(home);
const testIds = recordIds(hospital('A')).filter((id) => referencePart(id) === 'test');
const patients = {
  sepsis: await staysOf(...testIds.slice(-300).map((id) => readPhysionet2019(join(hospital('A'), `${id}.psv`)))),
  'icu-needs': await staysOf(simulateCohort({ stays: 300, seed: 777 })),
};

for (const [task, all] of Object.entries(patients)) {
  const model = await workspace.model({ task });
  const cases = all
    .map((stay) => ({ stay, hour: model.task.hours.to ?? stay.span.to }))
    .filter(({ stay, hour }) => !obstacleAt(model.task, stay, hour))
    .slice(0, WARM_UP + TIMED);
  const examples = cases.map(({ stay, hour }) => examplesOf(model.task, stay, [hour]));
  const timed = async <T>(items: T[], work: (item: T) => Promise<unknown>) =>
    (await timeEach(items, work)).slice(WARM_UP);

  const server = await serve(home);
  const requests = (queryMode: string) =>
    timed(
      cases.map(({ stay, hour }) => JSON.stringify({ task, queryMode, ...requestFor(stay, hour) })),
      (body) => server.post('/v1/predictions', body),
    );
  const [composed, literal] = [await requests('composed'), await requests('literal')];
  await server.stop();
  const attribution = await timed(examples, (example) => model.predictor.attribute(example));

  const theirs = peer('request', {
    weights: join(workspace.home.models, model.version, 'weights.safetensors'),
    layout: examples[0]!.layout,
    anchors: model.task.labels.map(({ topic }) => topic.anchor),
    inputs: examples
      .map((example) => scaled(example, model.predictor.save().weights))
      .map(({ hourly, treatment }) => [hourly, treatment]),
    vectors: await withLibrary(workspace, async (library) =>
      library
        .selection({ era: model.era })
        .strata.flatMap(({ keys }) => Array.from(keys, (key) => library.vectorOf(key))),
    ),
    warmUp: WARM_UP,
  });
  const row = (ours: number[], peers: number) => ({
    'ours, median ms': +median(ours).toFixed(2),
    '95th percentile': +quantileOfSorted(sorted(ours), 0.95).toFixed(2),
    'peer, median ms': +peers.toFixed(2),
    'times faster': +(peers / median(ours)).toFixed(1),
  });
  console.log(`${task}: ${composed.length} unseen ${model.simulated ? 'simulated' : 'real'} patients`);
  console.table({
    request: row(composed, theirs.request),
    'request, literal': row(literal, theirs.request),
    attributions: row(attribution, theirs.attribution),
  });
}
await workspace.close();
