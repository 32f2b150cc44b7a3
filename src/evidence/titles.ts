import { crc32 } from 'node:zlib';
import { stemsOf } from './passage.ts';

export interface Title {
  stems: Set<string>;
  /** One of 30 bits for each stem. Each bit in which two titles differ is a stem that they do not share. */
  sketch: number;
}

export function titleOf(text: string): Title {
  const stems = stemsOf(text);
  return { stems, sketch: [...stems].reduce((bits, stem) => bits | (1 << (crc32(stem) % 30)), 0) };
}

/** Whether the titles' Jaccard index reaches `least`. Nearly all pairs are told apart by their sketches. */
export function isSameTitle(a: Title, b: Title, least: number): boolean {
  let spare = (a.stems.size * (1 - least)) / least + 1e-9;
  for (let differing = a.sketch ^ b.sketch; differing !== 0; differing &= differing - 1)
    if (--spare < 0) return false;
  let shared = 0;
  for (const stem of a.stems) if (b.stems.has(stem)) shared++;
  return shared / (a.stems.size + b.stems.size - shared) >= least;
}
