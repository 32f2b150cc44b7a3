// An explained request with evidence, over HTTP, beside the paper's pipeline in PyTorch, Captum and transformers.

import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { examplesOf, obstacleAt } from '../src/cohort/features.ts';
import { simulateCohort } from '../src/cohort/simulator.ts';
import { scaled } from '../src/predictors/scaling.ts';
import { median, quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { withLibrary } from '../src/workflows/evidence.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { BASE_ENCODER, baseEncoderHome } from './generated-corpus.ts';
import { peer, referenceHome, serve, timeEach } from './harness.ts';
import { staysOf, unseenOfA } from './patients.ts';

const [WARM_UP, TIMED] = [30, 200];

const SMALL = { home: referenceHome(), encoder: 'sentence-transformers/all-MiniLM-L6-v2', pooling: 'mean' };
const BASE = { home: await baseEncoderHome(), encoder: BASE_ENCODER, pooling: 'cls' };
const [real, simulated] = [await unseenOfA(300), await staysOf(simulateCohort({ stays: 300, seed: 777 }))];

for (const [task, all, { home, ...encoding }] of [
  ['icu-needs', simulated, BASE],
  ['icu-needs', simulated, SMALL],
  ['sepsis', real, SMALL],
] as const) {
  const workspace = new Workspace(home);
  const model = await workspace.model({ task });
  const cases = all
    .map((stay) => ({ stay, hour: model.task.hours.to ?? stay.span.to }))
    .filter(({ stay, hour }) => !obstacleAt(model.task, stay, hour))
    .slice(0, WARM_UP + TIMED);
  const examples = cases.map(({ stay, hour }) => examplesOf(model.task, stay, [hour]));
  const timed = async <T>(items: T[], work: (item: T) => Promise<unknown>) =>
    (await timeEach(items, work)).slice(WARM_UP);

  const server = await serve(home);
  // A server that has been up for a while has finished working ahead.
  await setTimeout(5000);
  const requests = (queryMode: string) =>
    timed(
      cases.map(({ stay, hour }) => JSON.stringify({ task, queryMode, ...requestFor(stay, hour) })),
      (body) => server.post('/v1/predictions', body),
    );
  const [composed, literal] = [await requests('composed'), await requests('literal')];
  await server.stop();
  const attribution = await timed(examples, (example) => model.predictor.attribute(example));

  const theirs = peer('request', {
    ...encoding,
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
  console.log(
    `${task}: ${composed.length} unseen ${model.simulated ? 'simulated' : 'real'} patients, ${encoding.encoder}`,
  );
  console.table({
    request: row(composed, theirs.request),
    'request, literal': row(literal, theirs.request),
    attributions: row(attribution, theirs.attribution),
  });
  await workspace.close();
}
