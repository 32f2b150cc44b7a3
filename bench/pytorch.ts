import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Examples } from '../src/clinical/examples.ts';
import { encodeSafetensors, type Weights } from '../src/compute/safetensors.ts';
import { BENCH, peer } from './harness.ts';

interface Recipe {
  /** Whether the physiology stream is. */
  frozen: boolean;
  seeds: number[];
  epochs: number;
  learningRate: number;
}

/** Trains the two-stream model from `start`, on examples that are already scaled. */
export function trainInPytorch(start: Weights, train: Examples, validation: Examples, recipe: Recipe) {
  const arrays = Object.entries({ train, validation }).flatMap(([name, examples]) =>
    (['hourly', 'treatment', 'outcomes', 'windowStart'] as const).map((key) => [
      `${name}.${key}`,
      { shape: [examples[key].length], data: new Float32Array(examples[key]) },
    ]),
  );
  const [data, weights] = [join(BENCH, 'examples.safetensors'), join(BENCH, 'start.safetensors')];
  writeFileSync(data, encodeSafetensors(Object.fromEntries(arrays)));
  writeFileSync(weights, encodeSafetensors(start));
  return peer('training', { data, weights, windowHours: train.layout.windowHours, ...recipe });
}
