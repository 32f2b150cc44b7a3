import type { Series } from '../clinical/stay.ts';

/** Hours since a measurement stop counting here, and never having measured counts the same. */
export const LONGEST_WAIT = 48;

/** One variable on a grid of consecutive hours. Entry i of each array depends on nothing after hour `first + i`. */
export interface Track {
  /** The hour's mean (or, for an amount, total), carried forward; NaN before the first reading. */
  value: number[];
  /** 1 where the hour has a reading of its own. */
  measured: number[];
  hoursSince: number[];
  /** The value of the first hour that has one. It may be used only where `value` is known. */
  baseline: number;
}

/** Bin n covers (n - 1, n]. Readings before the grid still carry forward into it. */
export function trackOf({ hours, values }: Series, isAmount: boolean, first: number, length: number): Track {
  // Plain arrays, since a typed one costs more to allocate than a stay's few hours cost to fill.
  const track: Track = {
    value: [],
    measured: [],
    hoursSince: [],
    baseline: Number.NaN,
  };
  let next = 0;
  let carried = Number.NaN;
  let carriedBin = -Infinity;
  for (let i = 0; i < length; i++) {
    const bin = first + i;
    while (next < hours.length && hours[next]! <= bin) {
      const start = next;
      carriedBin = Math.ceil(hours[start]!);
      let total = 0;
      while (next < hours.length && hours[next]! <= carriedBin) total += values[next++]!;
      carried = isAmount ? total : total / (next - start);
      if (start === 0) track.baseline = carried;
    }
    track.value.push(carried);
    track.measured.push(carriedBin === bin ? 1 : 0);
    track.hoursSince.push(Math.min(bin - carriedBin, LONGEST_WAIT));
  }
  return track;
}

/** In how many of the `span` hours ending at entry `end` the variable was measured. */
export function measuredHours({ measured }: Track, end: number, span: number): number {
  let count = 0;
  for (let i = end - span + 1; i <= end; i++) count += measured[i]!;
  return count;
}

/** The mean or sample deviation of the known values in the `span` hours ending at entry `end`. */
export function rolling({ value }: Track, end: number, span: number, statistic: 'mean' | 'sd'): number {
  // Summing about the last value gives a constant span a deviation of exactly zero.
  const last = value[end]!;
  let count = 0;
  let total = 0;
  let squares = 0;
  for (let i = end - span + 1; i <= end; i++) {
    const offset = value[i]! - last;
    if (Number.isNaN(offset)) continue;
    count++;
    total += offset;
    squares += offset * offset;
  }
  if (statistic === 'mean') return last + total / count;
  return count > 1 ? Math.sqrt((squares - (total * total) / count) / (count - 1)) : Number.NaN;
}
