import type { Era } from '../../clinical/era.ts';
import type { StoredPaper } from '../corpus.ts';

/** A query is a weighted sum of texts. */
export interface Term {
  text: string;
  weight: number;
  /** If the text has been embedded already. */
  vector?: Float32Array;
}

/** Which records a search may return. Retracted and excluded records and notices are outside every scope. */
export interface Scope {
  era?: Era;
  /** Leaves out animal studies, and for `adult` also studies of children alone. */
  patient?: 'adult' | 'child';
}

export interface Scored {
  key: number;
  score: number;
}

export interface Hit extends StoredPaper, Scored {}

export const METHODS = ['hybrid', 'dense', 'bm25'] as const;
export type Method = (typeof METHODS)[number];

/** An FTS5 string. Inside it, every character of a user's text is plain text. */
export function ftsPhrase(text: string): string {
  return `"${text.replace(/["\0]/g, ' ')}"`;
}

/** The `limit` best of the records that it is offered. Ties go to the lower key. */
export class Best {
  readonly found: Scored[] = [];

  constructor(private readonly limit: number) {}

  offer(key: number, score: number): void {
    const { found, limit } = this;
    let place = found.length;
    while (place > 0 && (found[place - 1]!.score - score || key - found[place - 1]!.key) < 0) place--;
    if (place === limit) return;
    found.splice(place, 0, { key, score });
    if (found.length > limit) found.pop();
  }
}
