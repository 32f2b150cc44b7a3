import { LRUCache } from 'lru-cache';
import type { Home } from '../store/home.ts';
import { batches, remember } from '../support/collections.ts';
import { Problem } from '../support/problem.ts';
import type { Progress } from '../support/progress.ts';
import type { Corpus } from './corpus.ts';
import type { EncoderPair } from './encoders/pair.ts';
import type { TextModel } from './encoders/text-model.ts';
import { VectorStore } from './vector-store.ts';

/** Vectors are saved this often, which is all that a kill can lose. */
const SAVED_TOGETHER = 32;

/** An encoder pair behind the vector store. A model is loaded only when some text has no vector yet. */
export class Embedder {
  readonly store: VectorStore;
  private readonly models = new Map<string, Promise<TextModel>>();
  private readonly queries = new LRUCache<string, Float32Array>({ max: 5000 });
  private readonly groups = new LRUCache<string, Map<string, Float32Array>>({ max: 500 });

  constructor(
    home: Home,
    readonly pair: EncoderPair,
    private readonly progress: Progress,
  ) {
    this.store = new VectorStore(home);
  }

  /** The name under which the pair's article vectors are stored. */
  get articles(): string {
    return this.pair.article;
  }

  /** The stored vector of a record's text. */
  article(textHash: string): Float32Array {
    const vector = this.store.get(this.articles, textHash);
    if (vector) return vector;
    throw new Problem('damaged_data', 'Stored vectors are missing; `anamnesis corpus reindex` embeds them again');
  }

  /** Embeds every record that has no vector yet, and returns how many texts that took. */
  async embedRecords(corpus: Corpus): Promise<number> {
    const missing = new Map<string, number>();
    for (const [key, hash] of corpus.sql<[number, string]>('SELECT key, text_hash FROM records').raw().iterate()) {
      if (!this.store.has(this.articles, hash)) missing.set(hash, key);
    }
    if (missing.size === 0) return 0;
    const model = await this.model('article');
    this.progress.step('Embedding records', missing.size);
    for (const batch of batches(missing, SAVED_TOGETHER)) {
      const entries: [string, Float32Array][] = [];
      for (const [hash, key] of batch)
        entries.push([hash, await model.embed(model.articleTokens(corpus.byKey(key).paper))]);
      this.store.put(this.articles, entries);
      this.progress.advance(batch.length);
    }
    return missing.size;
  }

  /** Embeds and stores catalogue phrases. Nothing else is stored: a user's query may describe a patient. */
  async storePhrases(phrases: string[]): Promise<void> {
    const missing = phrases.filter((phrase) => !this.store.has(this.pair.query, `phrase:${phrase}`));
    if (missing.length === 0) return;
    await this.model('query');
    this.progress.step('Embedding search phrases, once', missing.length);
    for (const batch of batches(missing, SAVED_TOGETHER)) {
      const entries: [string, Float32Array][] = [];
      for (const phrase of batch) entries.push([`phrase:${phrase}`, await this.query(phrase)]);
      this.store.put(this.pair.query, entries);
      this.progress.advance(batch.length);
    }
  }

  /** The vectors of some queries, from one pass. Their rounding hangs on each other, so they are cached only as a whole. */
  async together(texts: string[]): Promise<Map<string, Float32Array>> {
    const name = JSON.stringify(texts);
    const known = this.groups.get(name);
    if (known) return known;
    const model = await this.model('query');
    const vectors = await model.embedAll(texts.map((text) => model.queryTokens(text)));
    return remember(this.groups, name, () => new Map(texts.map((text, i) => [text, vectors[i]!])));
  }

  async query(text: string): Promise<Float32Array> {
    let vector = this.queries.get(text) ?? this.store.get(this.pair.query, `phrase:${text}`);
    if (!vector) {
      const model = await this.model('query');
      vector = await model.embed(model.queryTokens(text));
    }
    this.queries.set(text, vector);
    return vector;
  }

  model(side: keyof EncoderPair): Promise<TextModel> {
    const name = this.pair[side];
    return remember(this.models, name, () =>
      this.load(name).catch((error) => {
        this.models.delete(name);
        throw error;
      }),
    );
  }

  async close(): Promise<void> {
    for (const model of this.models.values()) await (await model).close();
    this.store.close();
  }

  private async load(name: string): Promise<TextModel> {
    // Imported here because it takes longer to load than most commands take to run.
    const { TextModel } = await import('./encoders/text-model.ts');
    const model = await TextModel.load(name, this.progress);
    if (this.store.isSameModel(name, model.recipe.digest)) return model;
    await model.close();
    throw new Problem(
      'encoder_mismatch',
      `The weights of ${name} are not those that made this corpus's vectors. Put the old ones back, or move the new ` +
        'ones to a folder of their own and run `anamnesis corpus reindex --encoder` with it',
    );
  }
}
