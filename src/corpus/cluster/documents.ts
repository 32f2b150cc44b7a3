import { sha256 } from '../../support/bytes.ts';
import type { Volume } from '../corpus.ts';
import type { Population } from '../eligibility.ts';
import { TITLE_WEIGHT } from '../search/engine.ts';
import type { ClusterSettings } from './connection.ts';

// The cluster holds a document for each citable record. A document never changes: a revised record gets another, so an
// edition's own stay as they are while the next is loaded beside them.

/** Raise it when the mapping or the documents change; the next change of the corpus then loads a new index. */
export const MAPPING_VERSION = 1;

/** All of a record that decides its document. */
export interface Listing {
  key: number;
  textHash: string;
  year: number | null;
  population: Population;
}

export const LISTINGS = 'SELECT key, text_hash AS textHash, year, population FROM citable';

/** 40 bits, so that the sum of some thousands is exact in a double. */
export const markOf = ({ key, textHash, year, population }: Listing) =>
  Number.parseInt(sha256(`${key} ${textHash} ${year} ${population}`).slice(0, 10), 16);

export const idOf = (listing: Listing) => `${listing.key}-${markOf(listing)}`;

export function documentOf({ corpus, embedder }: Volume, listing: Listing) {
  const { key, year, population, textHash } = listing;
  const { title, abstract = '' } = corpus.byKey(key).paper;
  const words = [...new Array(TITLE_WEIGHT).fill(title), abstract];
  // Nine digits give a float32 back exactly, in half the text of a double.
  const vector = embedder && Array.from(embedder.article(textHash), (value) => Number(value.toPrecision(9)));
  return { key, mark: markOf(listing), year, population, words, vector };
}

export function indexBody({ shards }: ClusterSettings, dimensions: number) {
  // Lucene's own HNSW needs no native library, and filters while it searches.
  const method = { name: 'hnsw', engine: 'lucene', parameters: { m: 24, ef_construction: 160 } };
  return {
    settings: {
      index: { knn: true, number_of_shards: shards, refresh_interval: '60s' },
      analysis: {
        analyzer: { stems: { tokenizer: 'standard', filter: ['lowercase', 'asciifolding', 'porter_stem'] } },
      },
    },
    mappings: {
      dynamic: 'strict',
      _source: { enabled: false },
      properties: {
        key: { type: 'integer' },
        mark: { type: 'long', index: false },
        year: { type: 'short' },
        population: { type: 'keyword' },
        words: { type: 'text', analyzer: 'stems', index_options: 'freqs' },
        ...(dimensions > 0 && {
          vector: { type: 'knn_vector', dimension: dimensions, space_type: 'innerproduct', method },
        }),
      },
    },
  };
}
