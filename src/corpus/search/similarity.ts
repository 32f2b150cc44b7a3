import { LRUCache } from 'lru-cache';
import { dot, mean, standardDeviation } from '../../stats/descriptive.ts';
import { range, remember } from '../../support/collections.ts';

/** Enough records to know a mean to a tenth of a standard deviation. */
const SAMPLED_RECORDS = 100;
const CACHED_VECTORS = 10_000;

/** A record's inner product with a query, in standard deviations above the mean of its peers. */
export type Similarity = (key: number) => number;

/** Inner products on one scale, whatever the encoder: MedCPT's lie near 70, and a cosine is below 1. */
export class Similarities {
  private readonly vectors = new LRUCache<number, Float32Array>({ max: CACHED_VECTORS });

  constructor(private readonly vectorOf: (key: number) => Float32Array) {}

  to(query: Float32Array, peers: Int32Array): Similarity {
    const product = (key: number) =>
      dot(
        query,
        remember(this.vectors, key, () => this.vectorOf(key)),
      );
    const size = Math.min(peers.length, SAMPLED_RECORDS);
    const sample = range(size).map((i) => product(peers[Math.floor((i * peers.length) / size)]!));
    const [centre, spread] = [mean(sample), standardDeviation(sample)];
    return spread > 0 ? (key) => (product(key) - centre) / spread : () => 0;
  }
}
