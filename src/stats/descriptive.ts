export function mean(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i]!;
  return total / values.length;
}

/** The sample standard deviation; NaN for fewer than two values. */
export function standardDeviation(values: ArrayLike<number>): number {
  if (values.length < 2) return Number.NaN;
  const centre = mean(values);
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += (values[i]! - centre) ** 2;
  return Math.sqrt(squares / (values.length - 1));
}

export function sorted(values: ArrayLike<number>): Float64Array {
  return Float64Array.from(values).sort();
}

/** Interpolates linearly between order statistics, as NumPy does by default. */
export function quantileOfSorted(ascending: ArrayLike<number>, probability: number): number {
  const position = probability * (ascending.length - 1);
  const below = ascending[Math.floor(position)]!;
  return below + (position % 1) * (ascending[Math.ceil(position)]! - below);
}

export function median(values: ArrayLike<number>): number {
  return quantileOfSorted(sorted(values), 0.5);
}

export function sigmoid(logit: number): number {
  return 1 / (1 + Math.exp(-logit));
}

export function dot(a: Float32Array, b: Float32Array, offsetInB = 0): number {
  // Two sums, so that one addition need not wait for the last.
  let even = 0;
  let odd = 0;
  let i = 0;
  for (; i + 1 < a.length; i += 2) {
    even += a[i]! * b[offsetInB + i]!;
    odd += a[i + 1]! * b[offsetInB + i + 1]!;
  }
  return even + odd + (i < a.length ? a[i]! * b[offsetInB + i]! : 0);
}
