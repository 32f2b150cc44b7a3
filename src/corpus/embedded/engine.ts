import { LRUCache } from 'lru-cache';
import { dot } from '../../stats/descriptive.ts';
import { concatenate, remember } from '../../support/collections.ts';
import { messageOf } from '../../support/problem.ts';
import type { Progress } from '../../support/progress.ts';
import type { Volume } from '../corpus.ts';
import type { Engine } from '../search/engine.ts';
import { Best } from '../search/query.ts';
import type { Selection, Stratum } from '../search/selection.ts';
import { Bm25 } from './bm25.ts';
import { buildGraph, type Graph, grownGraph, readGraph, saveGraph } from './graph.ts';
import type { Segment } from './segments.ts';

/** Up to this many records of a segment are scanned, not looked up, which is exact and quicker. */
const SCANNED_RECORDS = 1500;
const SCANNED_BYTES = 200e6;
/** Of a search within one graph. A graph that holds only a part of the selection has fewer of its best to find. */
const BREADTH = 200;

/** Editions share the graphs of segments that a change has left alone. */
const loaded = new Map<string, WeakRef<Graph>>();

/** Searches in this process: FTS5 for words, and for vectors a graph for each segment, read when first needed. */
export class EmbeddedEngine implements Engine {
  private readonly bm25: Bm25;
  private readonly graphs = new Map<Segment, Promise<Graph>>();
  private readonly matrices = new LRUCache<Stratum, Float32Array>({
    maxSize: SCANNED_BYTES,
    sizeCalculation: ({ byteLength }) => byteLength,
  });

  /** `earlier` marks an edition that will not be published: its graphs are grown from those, and never saved. */
  constructor(
    private readonly volume: Volume,
    private readonly progress: Progress,
    private readonly earlier?: Segment[],
  ) {
    this.bm25 = new Bm25(volume.corpus);
  }

  async byWords(weights: Map<string, number>, selection: Selection, limit: number) {
    return this.bm25.search(weights, selection, limit);
  }

  async nearest(query: Float32Array, selection: Selection, limit: number) {
    const [best, point] = [new Best(limit), Array.from(query)];
    for (const segment of this.volume.edition.segments) {
      const own = selection.within(segment);
      if (own.count <= SCANNED_RECORDS) {
        for (const stratum of own.strata) this.scan(stratum, query, best);
        continue;
      }
      const graph = await this.graphOf(segment);
      graph.setEf(Math.ceil(Math.max(BREADTH, 2 * limit) * Math.sqrt(own.count / selection.count)));
      const { neighbors, distances } = graph.searchKnn(point, Math.min(limit, own.count), (key) => own.has(key));
      for (const [i, key] of neighbors.entries()) best.offer(key, 1 - distances[i]!);
    }
    return best.found;
  }

  async prepare(): Promise<void> {
    for (const segment of this.volume.edition.segments) await this.graphOf(segment);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.graphs.values());
  }

  private scan(stratum: Stratum, query: Float32Array, best: Best): void {
    const { corpus, embedder } = this.volume;
    const matrix = remember(this.matrices, stratum, () =>
      concatenate(Array.from(stratum.keys, (key) => embedder!.article(corpus.textHashOf(key)))),
    );
    for (const [row, key] of stratum.keys.entries()) best.offer(key, dot(query, matrix, row * query.length));
  }

  private graphOf(segment: Segment): Promise<Graph> {
    return remember(this.graphs, segment, () =>
      this.load(segment).catch((error) => {
        this.graphs.delete(segment);
        throw error;
      }),
    );
  }

  private async load(segment: Segment): Promise<Graph> {
    const { volume, progress, earlier } = this;
    const name = `${volume.corpus.home.indexes} ${segment.id}`;
    let graph = loaded.get(name)?.deref() ?? (await readGraph(volume, segment));
    if (!graph && earlier) return grownGraph(volume, segment, earlier, progress);
    if (!graph) {
      progress.note('A vector index is missing or damaged; rebuilding it from the stored vectors.');
      graph = await buildGraph(volume, segment, progress);
      // It serves as well from memory alone.
      await saveGraph(volume.corpus.home.indexes, segment, graph).catch((error) => progress.note(messageOf(error)));
    }
    loaded.set(name, new WeakRef(graph));
    return graph;
  }
}
