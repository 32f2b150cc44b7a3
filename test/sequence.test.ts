import * as tf from '@tensorflow/tfjs';
import { describe, expect, test } from 'vitest';
import { countOf, meanAuroc, selectExamples } from '../src/clinical/examples.ts';
import { atRollingHours } from '../src/clinical/task.ts';
import { builtInTask } from '../src/clinical/tasks.ts';
import { examplesOf } from '../src/cohort/features.ts';
import { familyNamed } from '../src/predictors/families.ts';
import { asTensors } from '../src/predictors/neural/layers.ts';
import { noDropout } from '../src/predictors/neural/network.ts';
import { covarianceTracker, Flow } from '../src/predictors/sequence/covariance.ts';
import { timeWeights } from '../src/predictors/sequence/loss.ts';
import { convolved } from '../src/predictors/sequence/tcn.ts';
import { TcnPredictor } from '../src/predictors/sequence/tcn-predictor.ts';
import { isPlausible, withSyntheticCases } from '../src/predictors/synthetic/augment.ts';
import { frechetDistance } from '../src/predictors/synthetic/quality.ts';
import { flattenRow } from '../src/predictors/trees/flatten.ts';
import { dormandPrince } from '../src/stats/dormand-prince.ts';
import { Random } from '../src/stats/random.ts';
import { range, sum } from '../src/support/collections.ts';
import { silent } from '../src/support/progress.ts';
import { expectClose, golden } from './support/harness.ts';
import { simulatedExamples, staysOf } from './support/simulated.ts';

const { convolution, flow, frechet } = golden('sequence');
const unpacked = (weights) =>
  Object.fromEntries(
    Object.keys(weights).map((name) => [name, { ...weights[name], data: Float32Array.from(weights[name].data) }]),
  );

test('shifted matrix products are the dilated causal convolutions of PyTorch', () => {
  const window = tf.reshape(tf.tensor(convolution.window), [6, 1, 3]);
  const states = convolved({ windowHours: 6 }, asTensors(unpacked(convolution.weights)), window, noDropout);
  expectClose(states.dataSync(), convolution.states, 1e-4);
});

test('Dormand-Prince, the covariance and the Fréchet distance match SciPy', () => {
  const weights = unpacked(flow.weights);
  const hours = flow.hours.map((hour) => ({ ...hour, state: Float64Array.from(hour.state) }));
  expectClose(
    dormandPrince((y) => new Flow(weights).slope(y), hours[0].state, 30),
    flow.after30Hours,
    1e-5,
  );
  expectClose(covarianceTracker(weights, flow.noise)(hours), flow.covariance, 1e-3);
  const [a, b] = [frechet.a, frechet.b].map((data) => ({ width: 3, data: Float32Array.from(data) }));
  expect(frechetDistance(a, b)).toBeCloseTo(frechet.distance, 4);
});

test('a positive hour counts for less the further off its onset is', () => {
  const examples = {
    layout: { labels: ['sepsis'], warnings: ['sepsis'] },
    windowStart: new Int32Array(10),
    hours: range(10),
    outcomes: Float32Array.from(range(10), (hour) => Number(hour >= 2)),
    stayOf: new Int32Array(10),
    stays: [{ stayId: 'a' }],
  };
  expectClose(
    timeWeights(examples),
    [1, 1, ...[6, 5, 4, 3, 2, 1, 0, 0].map((left) => Math.exp(-0.15 * left))],
    1e-6,
  );
});

test('relevance and attention agree with propagation layer by layer in NumPy', async () => {
  const { weights, window, context, relevance, attention } = golden('sequence').relevance;
  const layout = { windowHours: 3, labels: ['a'], physiology: [{}, {}], treatment: [{}] };
  const unscaled = {
    'physiology.scaling': { shape: [2, 2], data: [0, 0, 1, 1] },
    'treatment.scaling': { shape: [2, 1], data: [0, 1] },
  };
  const predictor = new TcnPredictor(layout, ['attention'], { weights: { ...weights, ...unscaled } });
  const example = {
    layout,
    hourly: Float32Array.from(window),
    treatment: Float32Array.from(context),
    windowStart: [0],
  };
  const [{ physiology, treatment }] = await predictor.relevance(example);
  expectClose([...physiology, ...treatment], relevance, 1e-4);
  expectClose(await predictor.attention(example), attention, 1e-5);
});

test('trends are the last value and its changes, and for a mask the counts of readings', () => {
  const physiology = ['value', 'mask', 'derived'].map((kind) => ({ id: kind, kind }));
  const hourly = Float32Array.from(range(14).flatMap((hour) => [hour < 2 ? Number.NaN : hour, hour % 2, -hour]));
  const examples = {
    layout: { windowHours: 14, physiology, treatment: [], trends: true },
    hourly,
    windowStart: [0],
  };
  expect([...flattenRow(examples, 0, new Float32Array(8))]).toEqual([13, 6, 5.5, Number.NaN, 1, 6, 7, -13]);
});

const task = familyNamed('ensemble').taskFor(builtInTask('icu-needs'));
const [train, validation] = [simulatedExamples(task, 500, 1, 2015), simulatedExamples(task, 250, 2, 2015)];

describe.each([
  ['tcn', ['attention']],
  ['tcn', ['brits', 'time-weights']],
  ['ode-gru', []],
  ['ensemble', []],
])('the %s family with %j', (name, components) => {
  test('learns, explains its whole logit, reloads, and never sees later data', async () => {
    const family = familyNamed(name);
    const predictor = await family.train({
      train,
      validation,
      seed: 1,
      options: { epochs: 10, components },
      progress: silent,
    });
    const logits = await predictor.logits(validation);
    expect(meanAuroc(validation, logits)).toBeGreaterThan(0.7);
    for (const { physiology, treatment, change } of await predictor.attribute(selectExamples(validation, [3])))
      expect(sum(physiology) + sum(treatment)).toBeCloseTo(change, 1);
    expectClose(await family.load(train.layout, predictor.save()).logits(validation), logits, 0);

    // Hour 7 is scored beside later hours, and alone from a record that ends there.
    const rolling = atRollingHours(task);
    for (const stay of staysOf(5, 3, 2015)) {
      const series = Object.entries(stay.series).map(([id, { hours, values }]) => {
        const { length } = hours.filter((hour) => hour <= 7);
        return [id, { hours: hours.slice(0, length), values: values.slice(0, length) }];
      });
      const cut = examplesOf(
        rolling,
        { ...stay, series: Object.fromEntries(series.filter(([, own]) => own.hours.length)) },
        [7],
      );
      const whole = examplesOf(rolling, stay, [7, 10, 13]);
      for (const method of ['logits', 'spreads'].filter((own) => predictor[own]))
        expectClose(await predictor[method](cut), (await predictor[method](whole)).subarray(0, 3), 1e-4);
    }
  }, 120_000);
});

test('synthetic cases are plausible positives, added after the real examples, which stay as they were', async () => {
  const { examples, quality } = await withSyntheticCases(train, new Random(1), silent);
  expect(quality.kept).toBeGreaterThan(50);
  expect(countOf(examples)).toBe(countOf(train) + quality.kept);
  expect(selectExamples(examples, range(countOf(train))).hourly).toEqual(train.hourly);
  const added = range(quality.kept).map((i) => selectExamples(examples, [countOf(train) + i]));
  expect(added.every(({ hourly, outcomes }) => isPlausible(hourly, train.layout) && outcomes.includes(1))).toBe(
    true,
  );
  expect(isPlausible(added[0].hourly.with(0, 900), train.layout)).toBe(false);
  expect(quality.generated.mmd).toBeLessThan(0.1);
}, 120_000);
