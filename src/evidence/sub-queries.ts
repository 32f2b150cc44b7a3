import { type Driver, STREAMS, topOfStream } from '../clinical/driver.ts';
import type { Topic } from '../clinical/task.ts';
import type { Stream } from '../clinical/variable.ts';
import type { Term } from '../corpus/search/query.ts';
import type { ColumnDriver } from '../explain/drivers.ts';
import { sum } from '../support/collections.ts';
import { type Wording, wordingOf } from './phrases.ts';

/** `hybrid` is `composed` with the encoder's say added, and `literal` is the paper's baseline. */
export const QUERY_MODES = ['composed', 'hybrid', 'literal'] as const;
export type QueryMode = (typeof QUERY_MODES)[number];

/** How much the drivers weigh together, against 1 for the label's anchor. */
export const DRIVER_WEIGHT = 30;

export interface SubQuery {
  stream: Stream;
  /** A term without a concept is the anchor, or a whole literal query. */
  terms: (Term & { concept?: string })[];
}

/** A driver that has something to look up. */
export interface Sought {
  wording: Wording;
  concept: string;
  stream: Stream;
  /** Its absolute attribution over that of all the drivers sought with it. */
  share: number;
}

/**
 * The top drivers of some streams. Shares are among these alone, so rescaling one stream's attributions, as
 * adaptation does, leaves that stream's own search as it was.
 */
export function soughtIn(drivers: Driver[], streams: readonly Stream[]): Sought[] {
  const worded = streams
    .flatMap((stream) => topOfStream(drivers, stream))
    .flatMap((driver) => {
      const wording = wordingOf(driver);
      return wording
        ? { wording, concept: driver.concept, stream: driver.stream, share: Math.abs(driver.attribution) }
        : [];
    });
  const total = sum(worded.map(({ share }) => share));
  for (const driver of worded) driver.share /= total;
  return worded;
}

/** The anchor and each driver by its share. Physiology always has a sub-query, if only of the anchor. */
export function composedQueries(topic: Topic, drivers: Driver[]): SubQuery[] {
  return STREAMS.flatMap((stream) => {
    const sought = soughtIn(drivers, [stream]);
    if (sought.length === 0 && stream === 'treatment') return [];
    const terms = sought.map(({ concept, wording, share }) => ({
      concept,
      text: wording.phrase,
      weight: DRIVER_WEIGHT * share,
    }));
    return { stream, terms: [{ text: topic.phrase, weight: 1 }, ...terms] };
  });
}

/** The paper's baseline: the anchor, then the plain names of a stream's top columns, repeats included. */
export function literalQueries(topic: Topic, columns: ColumnDriver[]): SubQuery[] {
  return STREAMS.map((stream) => {
    const names = topOfStream(columns, stream).map(({ name }) => name);
    return { stream, terms: [{ text: [topic.anchor, ...names].join(' '), weight: 1 }] };
  });
}
