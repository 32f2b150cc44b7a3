import { sigmoid } from './descriptive.ts';
import type { Scored } from './discrimination.ts';

/** probability = sigmoid(slope * logit + intercept). Being linear in the logit, it only rescales attributions. */
export interface Platt {
  slope: number;
  intercept: number;
}

const MAX_STEPS = 100;
const RIDGE = 1e-9;

/**
 * Platt scaling (Platt 1999) by Newton's method with step halving. His softened targets keep the slope finite when
 * a small validation set happens to be separable.
 */
export function fitPlatt({ scores, outcomes }: Scored, weights?: ArrayLike<number>): Platt {
  const count = scores.length;
  const positives = Array.from(outcomes).filter(Boolean).length;
  const negatives = count - positives;
  const targets = Float64Array.from(outcomes, (y) => (y ? (positives + 1) / (positives + 2) : 1 / (negatives + 2)));
  const lossAt = ({ slope, intercept }: Platt) =>
    targets.reduce((total, target, i) => {
      const z = slope * scores[i]! + intercept;
      return total + (weights?.[i] ?? 1) * (Math.max(z, 0) + Math.log1p(Math.exp(-Math.abs(z))) - target * z);
    }, 0);

  let fit: Platt = { slope: 0, intercept: Math.log((positives + 1) / (negatives + 1)) };
  let loss = lossAt(fit);
  for (let step = 0; step < MAX_STEPS; step++) {
    const move = newtonMove(fit, scores, targets, weights);
    const moved = (size: number) => ({
      slope: fit.slope - size * move.slope,
      intercept: fit.intercept - size * move.intercept,
    });
    let size = 1;
    while (size > 1e-6 && lossAt(moved(size)) > loss) size /= 2;
    fit = moved(size);
    const before = loss;
    loss = lossAt(fit);
    if (before - loss < 1e-12 * count) break;
  }
  return fit;
}

function newtonMove(
  { slope, intercept }: Platt,
  scores: ArrayLike<number>,
  targets: Float64Array,
  weights?: ArrayLike<number>,
): Platt {
  let [gradSlope, gradIntercept, xx, x1, ones] = [0, 0, RIDGE, 0, RIDGE];
  targets.forEach((target, i) => {
    const x = scores[i]!;
    const p = sigmoid(slope * x + intercept);
    const weight = weights?.[i] ?? 1;
    const curvature = weight * p * (1 - p);
    gradSlope += weight * (p - target) * x;
    gradIntercept += weight * (p - target);
    xx += curvature * x * x;
    x1 += curvature * x;
    ones += curvature;
  });
  const determinant = xx * ones - x1 * x1;
  return {
    slope: (ones * gradSlope - x1 * gradIntercept) / determinant,
    intercept: (xx * gradIntercept - x1 * gradSlope) / determinant,
  };
}
