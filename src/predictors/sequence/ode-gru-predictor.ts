import * as tf from '@tensorflow/tfjs';
import { countOf, type Examples, type Layout } from '../../clinical/examples.ts';
import { compile, type Program } from '../../compute/program.ts';
import type { Weights } from '../../compute/safetensors.ts';
import { dormandPrince } from '../../stats/dormand-prince.ts';
import { inner, minus } from '../../stats/logistic.ts';
import { batches, range, remember } from '../../support/collections.ts';
import { asTensors, dense } from '../neural/layers.ts';
import { noDropout, windowInputs } from '../neural/network.ts';
import { NeuralPredictor } from '../neural/neural-predictor.ts';
import type { SavedPredictor } from '../predictor.ts';
import { scaled } from '../scaling.ts';
import { covarianceTracker, Flow } from './covariance.ts';
import { flat, head, readingColumns, readingsIn } from './inputs.ts';
import { odeGruNetwork, trajectory, WIDTH } from './ode-gru.ts';

const BATCH = 64;
const NOISE_EXAMPLES = 2048;

/**
 * The variances that covariance is propagated with, from some of the examples, which are already scaled. `sensitivity`
 * is each logit's mean outer product of its gradient by the state. One patient's own gradient would swing with the
 * readings, and fewer readings could then give a narrower interval.
 */
export async function noiseWeights(weights: Weights, examples: Examples): Promise<Weights> {
  const { layout } = examples;
  const count = Math.min(NOISE_EXAMPLES, countOf(examples));
  const { inputShapes, gather } = windowInputs(layout);
  const program = await compile(inputShapes(count), ({ physiology: window, treatment }) => {
    const physiology = window!;
    const tensors = asTensors(weights);
    const { before, after } = trajectory(layout, tensors, physiology);
    const [foreseen, seen] = [tf.concat(before), tf.concat(after)];
    const { values, masks } = readingsIn(layout, physiology);
    const surprises = tf.mul(flat(masks), tf.square(tf.sub(dense(tensors, 'readout', foreseen), flat(values))));
    const sensitivities = layout.labels.map((_, label, labels) => {
      const own = tf.tensor(labels.map((_, other) => Number(other === label)));
      const slopes = tf.grad((state) => tf.sum(tf.mul(head(tensors, state, treatment!, noDropout), own)))(
        after.at(-1)!,
      );
      return tf.div(tf.matMul(slopes, slopes, true), count);
    });
    return {
      sensitivity: tf.concat(sensitivities),
      start: tf.mean(tf.square(tf.sub(after.at(-1)!, tf.mean(after.at(-1)!, 0))), 0),
      process: tf.mean(tf.square(tf.sub(seen, foreseen)), 0),
      // One made-up reading of variance 1 keeps a variable that is seldom measured from seeming exact.
      reading: tf.div(tf.add(tf.sum(surprises, 0), 1), tf.add(tf.sum(flat(masks), 0), 1)),
    };
  });
  const rows = range(count).map((i) => Math.floor((i * countOf(examples)) / count));
  const noise = await program.run(gather(examples, rows, count)).finally(() => program.close());
  return Object.fromEntries(
    Object.entries(noise).map(([name, data]) => [`noise.${name}`, { shape: [data.length], data }]),
  );
}

/** An ODE-GRU, which also says how unsure its state leaves each logit. */
export class OdeGruPredictor extends NeuralPredictor {
  private readonly tracers = new Map<number, Promise<Program<string, 'before' | 'after'>>>();

  constructor(
    private readonly layout: Layout,
    saved: SavedPredictor,
  ) {
    super(odeGruNetwork(layout), saved);
  }

  async spreads(examples: Examples): Promise<Float32Array> {
    const { weights } = this.saved;
    const noise = (name: string) => weights[`noise.${name}`]!.data;
    const covarianceAfter = covarianceTracker(weights, {
      start: noise('start'),
      process: noise('process'),
      reading: noise('reading'),
    });
    const sensitivities = Array.from(batches(noise('sensitivity'), WIDTH * WIDTH), (own) => new Float64Array(own));
    const spreads: number[] = [];
    for await (const hours of this.traces(examples)) {
      const covariance = covarianceAfter(hours);
      for (const own of sensitivities) spreads.push(Math.sqrt(Math.max(0, inner(own, covariance))));
    }
    return Float32Array.from(spreads);
  }

  /** The largest gap in any unit, over these examples' hours, between the fixed step and an adaptive solver. */
  async solverError(examples: Examples): Promise<number> {
    const flow = new Flow(this.saved.weights);
    let largest = 0;
    for await (const hours of this.traces(examples)) {
      for (const { state, stepped } of hours) {
        const exact = dormandPrince((y) => flow.slope(y), state, 1);
        largest = Math.max(largest, ...minus(exact, stepped).map(Math.abs));
      }
    }
    return largest;
  }

  /** Each example's hours. */
  private async *traces(examples: Examples) {
    const { layout, network } = this;
    const size = countOf(examples) === 1 ? 1 : BATCH;
    const tracer = await remember(this.tracers, size, () => this.compileTracer(size));
    const inputs = scaled(examples, this.saved.weights);
    const { variables, firstMask } = readingColumns(layout);
    for (const rows of batches(range(countOf(examples)), size)) {
      const { before, after } = await tracer.run(network.gather(inputs, rows, size));
      for (const [i, row] of rows.entries()) {
        const at = (stack: Float32Array, layer: number) =>
          new Float64Array(stack.subarray((layer * size + i) * WIDTH, (layer * size + i + 1) * WIDTH));
        yield range(layout.windowHours).map((hour) => {
          const masks = (inputs.windowStart[row]! + hour) * layout.physiology.length + firstMask;
          return {
            state: hour > 0 ? at(after, hour - 1) : new Float64Array(WIDTH),
            stepped: at(before, hour),
            measured: range(variables).filter((variable) => inputs.hourly[masks + variable]! > 0),
          };
        });
      }
    }
  }

  private compileTracer(size: number) {
    const { layout, network } = this;
    return compile({ physiology: network.inputShapes(size).physiology! }, ({ physiology }) => {
      const { before, after } = trajectory(layout, asTensors(this.saved.weights), physiology);
      return { before: tf.concat(before), after: tf.concat(after) };
    });
  }

  override async close(): Promise<void> {
    for (const tracer of this.tracers.values()) await (await tracer).close();
    this.tracers.clear();
    await super.close();
  }
}
