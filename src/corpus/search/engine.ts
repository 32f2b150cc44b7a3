import type { Scored } from './query.ts';
import type { Selection } from './selection.ts';

/** What ranks the records of one edition. Each list is best first, and short only if the selection has no more to give. */
export interface Engine {
  /** By inner product. */
  nearest(query: Float32Array, selection: Selection, limit: number): Promise<Scored[]>;
  /** By the weighted sum of each word's BM25, among the records that hold any of them. */
  byWords(weights: Map<string, number>, selection: Selection, limit: number): Promise<Scored[]>;
  /** Loads what the first search would otherwise wait for, and fails if none could be answered. */
  prepare(): Promise<void>;
  close(): Promise<void>;
}

/** How many times a word in the title counts. */
export const TITLE_WEIGHT = 2;
