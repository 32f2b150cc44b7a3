// Epochs of the two-stream model, each with its validation, beside PyTorch: the same start, batches and optimiser.
import { join } from 'node:path';
import { countOf, meanAuroc } from '../src/clinical/examples.ts';
import { taskNamed } from '../src/clinical/tasks.ts';
import { openCohort } from '../src/cohort/cohort-store.ts';
import { hashSplit } from '../src/cohort/split.ts';
import { fit } from '../src/predictors/neural/fit.ts';
import { scoreWith } from '../src/predictors/neural/network.ts';
import { initialWeights, twoStreamNetwork } from '../src/predictors/neural/two-stream.ts';
import { scheduleFor } from '../src/predictors/neural/two-stream-predictor.ts';
import { fitScaling, scaled } from '../src/predictors/scaling.ts';
import { Random } from '../src/stats/random.ts';
import { homeAt } from '../src/store/home.ts';
import { silent } from '../src/support/progress.ts';
import { splitExamples, splitFor } from '../src/workflows/datasets.ts';
import { BENCH, referenceHome } from './harness.ts';
import { trainInPytorch } from './pytorch.ts';

const EPOCHS = 6;
const home = homeAt(referenceHome());
const rows = [];
for (const [task, cohort, split] of [
  ['icu-needs', 'simulated', undefined],
  ['sepsis', 'A', join(BENCH, 'split-A.csv')],
] as const) {
  const parts = splitExamples(taskNamed(task), openCohort(home, cohort), splitFor({ split }, hashSplit()), silent);
  const scaling = fitScaling(parts.train);
  const [train, validation] = [scaled(parts.train, scaling), scaled(parts.validation, scaling)];
  const [network, random] = [twoStreamNetwork(train.layout, 'additive'), new Random(1)];
  const weights = initialWeights(train.layout, 'additive', random);
  const schedule = scheduleFor(countOf(train), EPOCHS);
  const start = performance.now();
  const trainable = Object.keys(weights);
  const fitted = await fit({ network, weights, trainable, train, validation, schedule, random, progress: silent });
  const seconds = (performance.now() - start) / 1000;
  const recipe = { frozen: false, seeds: [1], epochs: EPOCHS, learningRate: schedule.learningRate };
  const theirs = trainInPytorch(weights, train, validation, recipe);
  rows.push({
    task,
    examples: Math.min(countOf(train), schedule.examplesPerEpoch),
    'ours, s an epoch': +(seconds / EPOCHS).toFixed(2),
    PyTorch: +(theirs.seconds / EPOCHS).toFixed(2),
    'times faster': +(theirs.seconds / seconds).toFixed(1),
    'our AUROC': +meanAuroc(validation, await scoreWith(network, fitted, validation)).toFixed(3),
    theirs: +theirs.validationAuroc.toFixed(3),
  });
}
console.table(rows);
