import type { Era } from '../../clinical/era.ts';
import { digestOfLines } from '../../support/bytes.ts';
import { sum } from '../../support/collections.ts';
import type { Corpus } from '../corpus.ts';
import type { EncoderPair } from '../encoders/pair.ts';

/**
 * The records of some years, which share one graph. Under a narrow filter HNSW walks most of its graph to find records
 * that pass, so an era searches only its own segments. A refresh, likewise, rewrites only those that it touches.
 */
export interface Segment extends Era {
  /** Of the encoder and exactly these records. */
  id: string;
}

/** More records than this are divided, unless they are of one year. */
const SEGMENT_RECORDS = 20_000;
/** Halving a fixed span keeps the bounds still as the corpus grows. Year 0 stands for none. */
const ALL_YEARS = { from: 0, to: 4095 };

export const IN_YEARS = 'coalesce(year, 0) BETWEEN :from AND :to';

export function spansOf(recordsByYear: [year: number, records: number][], span: Era = ALL_YEARS): Era[] {
  const own = recordsByYear.filter(([year]) => year >= span.from && year <= span.to);
  if (own.length === 0) return [];
  if (span.from === span.to || sum(own.map(([, records]) => records)) <= SEGMENT_RECORDS) return [span];
  const middle = (span.from + span.to) >> 1;
  return [...spansOf(own, { ...span, to: middle }), ...spansOf(own, { ...span, from: middle + 1 })];
}

export function segmentsOf(corpus: Corpus, encoder: EncoderPair): Segment[] {
  const counts = corpus.sql<[number, number]>('SELECT coalesce(year, 0), count(*) FROM records GROUP BY 1');
  const members = corpus.sql<string>(`SELECT key || ' ' || text_hash FROM records WHERE ${IN_YEARS} ORDER BY key`);
  return spansOf(counts.raw().all()).map((span) => ({
    ...span,
    id: digestOfLines(JSON.stringify(encoder), members.pluck().iterate(span)),
  }));
}
