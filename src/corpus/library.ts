import { LRUCache } from 'lru-cache';
import type { Era } from '../clinical/era.ts';
import { remember } from '../support/collections.ts';
import { Problem } from '../support/problem.ts';
import type { Progress } from '../support/progress.ts';
import { contentWords } from '../support/words.ts';
import type { Corpus, Edition, StoredPaper, Volume } from './corpus.ts';
import { Embedder } from './embedder.ts';
import { engineFor } from './engines.ts';
import type { Engine } from './search/engine.ts';
import { FUSED_DEPTH, fuse } from './search/hybrid.ts';
import { type Mentions, mentionsOf } from './search/mentions.ts';
import { type Hit, METHODS, type Method, type Scope, type Scored, type Term } from './search/query.ts';
import { Selection } from './search/selection.ts';
import { Similarities, type Similarity } from './search/similarity.ts';

const CACHED_MENTIONS = 16_000_000;

/** One edition of the corpus, ready to search. It never changes, so whatever it works out can be kept. */
export class Library implements Volume {
  readonly corpus: Corpus;
  readonly edition: Edition;
  readonly embedder?: Embedder;
  private readonly selections = new LRUCache<string, Selection>({ max: 256 });
  private readonly mentioned = new LRUCache<string, Mentions>({
    maxSize: CACHED_MENTIONS,
    sizeCalculation: ({ keys }) => keys.length + 1000,
  });
  private readonly papers = new LRUCache<number, StoredPaper>({ max: 5000 });
  private similarities?: Similarities;
  private citable?: Selection;
  private records?: number;

  constructor(
    { corpus, edition, embedder }: Volume,
    readonly engine: Engine,
  ) {
    [this.corpus, this.edition] = [corpus, edition];
    if (edition.dimensions > 0) this.embedder = embedder;
  }

  /** Takes over the connection, and holds a read transaction on it: later editions stay out of sight. */
  static async open(corpus: Corpus, progress: Progress): Promise<Library> {
    let embedder: Embedder | undefined;
    try {
      corpus.database.exec('BEGIN');
      const edition = corpus.state('edition')!;
      if (edition.encoder && edition.dimensions > 0)
        embedder = new Embedder(corpus.home, edition.encoder, progress);
      const volume = { corpus, edition, embedder };
      return new Library(volume, await engineFor(volume, progress));
    } catch (error) {
      corpus.close();
      await embedder?.close();
      throw error;
    }
  }

  /** The ways in which it can be searched, the best first. */
  get methods(): readonly Method[] {
    return this.embedder ? METHODS : ['bm25'];
  }

  /** The best `limit` records of the scope, or fewer where it has fewer. */
  async search(terms: Term[], scope: Scope, limit: number, method: Method = this.methods[0]!): Promise<Hit[]> {
    if (!this.methods.includes(method))
      throw new Problem('invalid_input', 'method: this corpus has no encoder, so only bm25 is possible');
    const selection = this.selection(scope);
    if (selection.count === 0) return [];
    const found = await this.scored(terms, selection, limit, method);
    return found.map((hit) => ({ ...this.paper(hit.key), ...hit }));
  }

  selection(scope: Scope): Selection {
    this.citable ??= Selection.ofCitable(this.corpus);
    return remember(this.selections, JSON.stringify([scope.era, scope.patient]), () => this.citable!.of(scope));
  }

  /** The records, citable or not, whose title or abstract holds one of the phrases. */
  mentions(phrases: string[]): Mentions {
    this.records ??= this.corpus.sql<number>('SELECT count(*) FROM records').pluck().get()!;
    return remember(this.mentioned, JSON.stringify(phrases), () => mentionsOf(this.corpus, this.records!, phrases));
  }

  /** How near a record lies to a text, compared with `peers`, if the corpus has an encoder. */
  async similarityTo(text: string, peers: Int32Array): Promise<Similarity | undefined> {
    if (!this.embedder) return undefined;
    this.similarities ??= new Similarities((key) => this.vectorOf(key));
    return this.similarities.to(await this.queryVector([{ text, weight: 1 }]), peers);
  }

  paper(key: number): StoredPaper {
    return remember(this.papers, key, () => this.corpus.byKey(key));
  }

  vectorOf(key: number): Float32Array {
    return this.embedder!.article(this.corpus.textHashOf(key));
  }

  /** The years that citable records span. */
  years(): Era | undefined {
    const years = this.selection({}).strata.flatMap(({ year }) => year ?? []);
    return years.length > 0 ? { from: Math.min(...years), to: Math.max(...years) } : undefined;
  }

  async close(): Promise<void> {
    await this.engine.close();
    this.corpus.close();
    await this.embedder?.close();
  }

  private async scored(terms: Term[], selection: Selection, limit: number, method: Method): Promise<Scored[]> {
    const byWords = (depth: number) => this.engine.byWords(wordWeights(terms), selection, depth);
    if (method === 'bm25') return byWords(limit);
    const query = await this.queryVector(terms);
    if (method === 'dense') return this.engine.nearest(query, selection, limit);
    const depth = Math.max(limit, FUSED_DEPTH);
    const halves = await Promise.all([this.engine.nearest(query, selection, depth), byWords(depth)]);
    return fuse(...halves, depth).slice(0, limit);
  }

  /** The weighted sum of the terms' vectors. */
  private async queryVector(terms: Term[]): Promise<Float32Array> {
    const total = new Float32Array(this.edition.dimensions);
    for (const { text, weight, vector: given } of terms) {
      const vector = given ?? (await this.embedder!.query(text));
      if (vector.length !== total.length) {
        const sizes = `${vector.length} dimensions, and its records have ${total.length}`;
        throw new Problem(
          'encoder_mismatch',
          `This corpus's query encoder gives ${sizes}; run \`anamnesis corpus reindex\``,
        );
      }
      for (let i = 0; i < total.length; i++) total[i]! += weight * vector[i]!;
    }
    return total;
  }
}

function wordWeights(terms: Term[]): Map<string, number> {
  const weights = new Map<string, number>();
  for (const { text, weight } of terms) {
    for (const word of contentWords(text)) weights.set(word, (weights.get(word) ?? 0) + weight);
  }
  return weights;
}
