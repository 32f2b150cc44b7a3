import { LRUCache } from 'lru-cache';
import { remember } from '../../support/collections.ts';
import type { Corpus } from '../corpus.ts';
import { TITLE_WEIGHT } from '../search/engine.ts';
import { Best, ftsPhrase, type Scored } from '../search/query.ts';
import type { Selection } from '../search/selection.ts';

const CACHED_POSTINGS = 8_000_000;

/** The records that hold a word, with the word's BM25 score in each. */
interface Postings {
  keys: Int32Array;
  scores: Float32Array;
}

/** BM25 is a sum over words, so FTS5 scores each word once and any weighting of texts is then put together here. */
export class Bm25 {
  private readonly cache = new LRUCache<string, Postings>({
    maxSize: CACHED_POSTINGS,
    sizeCalculation: ({ keys }) => keys.length + 100,
  });
  /** By key, and all zero between searches. */
  private totals?: Float64Array;

  constructor(private readonly corpus: Corpus) {}

  search(weights: Map<string, number>, selection: Selection, limit: number): Scored[] {
    const words = Array.from(weights, ([word, weight]) => ({ weight, ...this.postings(word) }));
    this.totals ??= new Float64Array(this.corpus.lastKey() + 1);
    const [totals, best] = [this.totals, new Best(limit)];
    for (const { keys, scores, weight } of words)
      for (let i = 0; i < keys.length; i++) totals[keys[i]!]! += weight * scores[i]!;
    for (const { keys } of words) {
      for (const key of keys) {
        if (totals[key]! > 0 && selection.has(key)) best.offer(key, totals[key]!);
        totals[key] = 0;
      }
    }
    return best.found;
  }

  private postings(word: string): Postings {
    return remember(this.cache, word, () => {
      const rows = this.corpus
        .sql<[number, number]>(`SELECT rowid, -bm25(words, ${TITLE_WEIGHT}, 1) FROM words WHERE words MATCH ?`)
        .raw()
        .all(ftsPhrase(word));
      return {
        keys: new Int32Array(rows.map(([key]) => key)),
        scores: new Float32Array(rows.map(([, score]) => score)),
      };
    });
  }
}
