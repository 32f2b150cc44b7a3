import { type Column, countOf, type Examples, type Layout } from '../../clinical/examples.ts';
import type { Stream } from '../../clinical/variable.ts';
import { remember, sum } from '../../support/collections.ts';

/** The window statistics of Tamanna et al. (arXiv:2607.19020, section 2.7), in the order that they are written. */
const STATISTICS = ['last', 'mean', 'sd', 'min', 'max'];
/** For each kind of column, where it stands now and how that differs from before. */
const TRENDS: Record<Column['kind'], string[]> = {
  value: ['last', 'change_6h', 'from_mean', 'from_first'],
  mask: ['last', 'count_12h', 'count'],
  derived: ['last'],
  testing: ['last'],
};

export interface TreeLayout extends Layout {
  /** Whether the window is summarised by its trends, in place of the paper's statistics. */
  trends?: boolean;
}

/** One input of a tree: a statistic of a physiology column over the window, or a treatment column as it is. */
export interface FlatFeature {
  name: string;
  stream: Stream;
  /** An index into the layout's columns of that stream. */
  column: number;
}

const cache = new WeakMap<Layout, FlatFeature[]>();

export function flatFeaturesOf(layout: TreeLayout): FlatFeature[] {
  const statisticsOf = ({ id, kind }: Column, column: number) =>
    (layout.trends ? TRENDS[kind] : kind === 'mask' ? [] : STATISTICS).map((name) => ({
      name: `${id}_${name}`,
      stream: 'physiology' as const,
      column,
    }));
  return remember(cache, layout, () => [
    ...layout.physiology.flatMap(statisticsOf),
    ...layout.treatment.map(({ id }, column) => ({ name: id, stream: 'treatment' as const, column })),
  ]);
}

/** Writes an example's flat features into `row`. */
export function flattenRow(examples: Examples, example: number, row: Float32Array): Float32Array {
  const features = flatFeaturesOf(examples.layout);
  for (let at = 0; at < features.length; ) at += writeColumn(examples, example, features[at]!, row, at, 1);
  return row;
}

/**
 * The values of each of `features` in turn, over the examples of all `parts`. The whole matrix would take 700 MB for
 * a hospital's hourly examples, so it is never held: each array is valid only until the next is asked for.
 */
export function* flatColumns(parts: Examples[], features: FlatFeature[]): Generator<Float32Array> {
  const rows = sum(parts.map(countOf));
  const block = new Float32Array(STATISTICS.length * rows);
  for (let at = 0; at < features.length; ) {
    const written = fillBlock(parts, features[at]!, block, rows);
    for (let i = 0; i < written; i++, at++) yield block.subarray(i * rows, (i + 1) * rows);
  }
}

function fillBlock(parts: Examples[], feature: FlatFeature, block: Float32Array, rows: number): number {
  let [row, written] = [0, 1];
  for (const part of parts) {
    for (let i = 0; i < countOf(part); i++) written = writeColumn(part, i, feature, block, row++, rows);
  }
  return written;
}

/** Writes all the features of one layout column, `stride` apart, and says how many. Unknown hours are skipped. */
function writeColumn(
  { layout, hourly, windowStart, treatment }: Examples,
  example: number,
  { stream, column }: FlatFeature,
  out: Float32Array,
  at: number,
  stride: number,
): number {
  if (stream === 'treatment') {
    out[at] = treatment[example * layout.treatment.length + column]!;
    return 1;
  }
  const width = layout.physiology.length;
  const start = windowStart[example]! * width + column;
  if ((layout as TreeLayout).trends)
    return writeTrends(layout, hourly, start, layout.physiology[column]!.kind, out, at, stride);
  let known = 0;
  let total = 0;
  let squares = 0;
  let first = Number.NaN;
  let last = Number.NaN;
  let least = Number.NaN;
  let most = Number.NaN;
  for (let hour = 0; hour < layout.windowHours; hour++) {
    const value = hourly[start + hour * width]!;
    if (Number.isNaN(value)) continue;
    if (known++ === 0) first = least = most = value;
    else if (value < least) least = value;
    else if (value > most) most = value;
    last = value;
    // Summing about the first value gives a constant window a deviation of exactly zero.
    total += value - first;
    squares += (value - first) * (value - first);
  }
  out[at] = last;
  out[at + stride] = first + total / known;
  out[at + 2 * stride] = Math.sqrt((squares - (total * total) / known) / known);
  out[at + 3 * stride] = least;
  out[at + 4 * stride] = most;
  return STATISTICS.length;
}

function writeTrends(
  { windowHours, physiology: { length: width } }: Layout,
  hourly: Float32Array,
  start: number,
  kind: Column['kind'],
  out: Float32Array,
  at: number,
  stride: number,
): number {
  const end = start + (windowHours - 1) * width;
  const last = hourly[end]!;
  out[at] = last;
  if (TRENDS[kind].length === 1) return 1;
  let known = 0;
  let total = 0;
  let recent = 0;
  for (let hoursAgo = 0; hoursAgo < windowHours; hoursAgo++) {
    const value = hourly[end - hoursAgo * width]!;
    if (Number.isNaN(value)) continue;
    known++;
    total += value;
    if (hoursAgo < 12) recent = total;
  }
  if (kind === 'mask') {
    out[at + stride] = recent;
    out[at + 2 * stride] = total;
  } else {
    out[at + stride] = last - hourly[Math.max(start, end - 6 * width)]!;
    out[at + 2 * stride] = last - total / known;
    out[at + 3 * stride] = last - hourly[start]!;
  }
  return TRENDS[kind].length;
}
