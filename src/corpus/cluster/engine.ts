import type { Client } from '@opensearch-project/opensearch';
import { Problem } from '../../support/problem.ts';
import type { Volume } from '../corpus.ts';
import type { Engine } from '../search/engine.ts';
import { Best } from '../search/query.ts';
import { POPULATIONS_FOR, type Selection } from '../search/selection.ts';
import { asProblem, type ClusterSettings, connect, MOST_HITS, searchIn } from './connection.ts';
import { idOf, LISTINGS, type Listing } from './documents.ts';

const TIMEOUT_MS = 10_000;
const BREADTH = 200;

/** Searches an OpenSearch cluster. The corpus has the last word on each hit, so no stale document is ever cited. */
export class ClusterEngine implements Engine {
  private readonly client: Client;
  private readonly index: string;
  private readonly lastKey: number;
  private isChecked = false;

  constructor(
    private readonly volume: Volume,
    settings: ClusterSettings,
  ) {
    this.client = connect(volume.corpus.home, settings, TIMEOUT_MS);
    this.index = volume.edition.cluster!.index;
    this.lastKey = volume.corpus.lastKey();
  }

  async nearest(query: Float32Array, selection: Selection, limit: number) {
    const [vector, filter] = [Array.from(query), { bool: { filter: this.filtersFor(selection) } }];
    const found = await this.search(selection, limit, (k) => ({
      knn: { vector: { vector, k, filter, method_parameters: { ef_search: Math.max(BREADTH, k) } } },
    }));
    // Scores must be positive there, so an inner product p is given as p + 1, or below zero as 1 / (1 - p).
    return found.map(({ key, score }) => ({ key, score: score >= 1 ? score - 1 : 1 - 1 / score }));
  }

  async byWords(weights: Map<string, number>, selection: Selection, limit: number) {
    if (weights.size === 0) return [];
    const should = Array.from(weights, ([query, boost]) => ({ match: { words: { query, boost } } }));
    const bool = { should, minimum_should_match: 1, filter: this.filtersFor(selection) };
    // Each shard would otherwise judge a word's rarity by its own records.
    return this.search(selection, limit, () => ({ bool }), 'dfs_query_then_fetch');
  }

  /** After a restore, the index may be of another edition than the corpus. */
  async prepare(): Promise<void> {
    if (this.isChecked) return;
    const { body } = await this.client.indices.getMapping({ index: this.index, local: true }).catch(asProblem);
    this.isChecked = Boolean(body[this.index]?.mappings._meta?.editions?.includes(this.volume.edition.publishedAt));
    if (this.isChecked) return;
    throw new Problem(
      'search_unavailable',
      'The OpenSearch cluster holds another edition of this corpus; run `anamnesis corpus reindex`',
    );
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private filtersFor({ scope: { era, patient } }: Selection): object[] {
    return [
      { range: { key: { lte: this.lastKey } } },
      ...(era ? [{ range: { year: { gte: era.from, lte: era.to } } }] : []),
      ...(patient ? [{ terms: { population: POPULATIONS_FOR[patient] } }] : []),
    ];
  }

  /** Asks for more while documents of other editions crowd out this one's. */
  private async search(selection: Selection, limit: number, queryFor: (size: number) => object, type?: string) {
    await this.prepare();
    const listing = this.volume.corpus.sql<Listing>(`${LISTINGS} WHERE key = ?`);
    for (let size = limit; ; size = Math.min(4 * size, MOST_HITS)) {
      const body = { size, query: queryFor(size), track_total_hits: false };
      const { hits } = await searchIn(this.client, this.index, body, type);
      const best = new Best(limit);
      for (const { _id, _score } of hits.hits) {
        const key = Number.parseInt(_id, 10);
        if (selection.has(key) && _id === idOf(listing.get(key)!)) best.offer(key, _score);
      }
      if (best.found.length === limit || hits.hits.length < size || size === MOST_HITS) return best.found;
    }
  }
}
