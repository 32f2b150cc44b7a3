import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@opensearch-project/opensearch';
import pRetry from 'p-retry';
import { sha256 } from '../../support/bytes.ts';
import { batches, groupBy, sum } from '../../support/collections.ts';
import { Problem } from '../../support/problem.ts';
import type { Progress } from '../../support/progress.ts';
import type { Edition, Volume } from '../corpus.ts';
import type { Succession } from '../engines.ts';
import { asProblem, type ClusterSettings, connect, MOST_HITS, searchIn } from './connection.ts';
import { documentOf, idOf, indexBody, LISTINGS, type Listing, MAPPING_VERSION, markOf } from './documents.ts';

/** Keys whose marks are summed together, and keys whose sums one request asks for. */
const [BLOCK, WINDOW] = [1000, 100_000];
const TIMEOUT_MS = 300_000;

/**
 * Where an edition goes. A reindex, another encoder or another number of shards gives a new index, whose name is the
 * same at each attempt, so that the next goes on loading it. No two homes share one, not even a home and its copy.
 */
export function placementFor(
  { corpus: { home }, edition }: Volume,
  { index: prefix, shards }: ClusterSettings,
  { before, afresh }: Succession,
): Edition['cluster'] {
  const identity = join(home.corpus, '.identity');
  if (!existsSync(identity)) writeFileSync(identity, randomUUID(), { flush: true });
  const digest = (...of: unknown[]) => sha256(JSON.stringify(of)).slice(0, 8);
  const owner = `${prefix}-${digest(home.root, readFileSync(identity, 'utf8'))}`;
  const generation = before?.cluster ? before.cluster.generation + Number(afresh ?? false) : 0;
  const design = digest(MAPPING_VERSION, edition.encoder?.article, edition.dimensions, shards);
  return { owner, generation, index: `${owner}-${design}-${generation}` };
}

/** Brings an index in line with an edition. It asks the cluster what is there, so it keeps no ledger that could be wrong. */
export class Loader {
  private readonly client: Client;
  private readonly index: string;
  private readonly superseded: string[] = [];

  constructor(
    private readonly volume: Volume,
    private readonly settings: ClusterSettings,
    private readonly current: Edition | undefined,
    private readonly progress: Progress,
  ) {
    this.client = connect(volume.corpus.home, settings, TIMEOUT_MS);
    this.index = volume.edition.cluster!.index;
  }

  /** Adds what the index lacks and takes nothing away, since the current edition is still being read. */
  async load(): Promise<void> {
    const { index, volume, current, settings } = this;
    const { indices } = this.client;
    try {
      if (!(await indices.exists({ index })).body)
        await indices.create({ index, body: indexBody(settings, volume.edition.dimensions) as object });
      await indices.putSettings({ index, body: { index: { auto_expand_replicas: `0-${settings.replicas}` } } });
      await indices.refresh({ index });
      for await (const listings of this.missing())
        await this.bulk(listings.flatMap((own) => [{ index: { _id: idOf(own) } }, documentOf(volume, own)]));
      await indices.refresh({ index });
      const editions = [volume.edition, current].flatMap((own) =>
        own?.cluster?.index === index ? own.publishedAt : [],
      );
      await indices.putMapping({ index, body: { _meta: { editions } } });
    } catch (error) {
      asProblem(error);
    }
  }

  /** Removes what only earlier editions needed. The index before a switch stays, for readers who are still on it. */
  async tidy(): Promise<void> {
    const { index, volume, current } = this;
    const { indices } = this.client;
    for (const ids of batches(this.superseded, BLOCK)) await this.bulk(ids.map((_id) => ({ delete: { _id } })));
    await indices.refresh({ index });
    const own = await indices.get({ index: `${volume.edition.cluster!.owner}-*` });
    for (const other of Object.keys(own.body))
      if (other !== index && other !== current?.cluster?.index) await indices.delete({ index: other });
  }

  /** Compares sums of marks, block by block, and lists the ids of a block only where they differ. */
  private async *missing(): AsyncGenerator<Listing[]> {
    const { corpus } = this.volume;
    const aggs = { last: { max: { field: 'key' } } };
    const { aggregations } = await searchIn<{ last: { value: number | null } }>(this.client, this.index, {
      size: 0,
      aggs,
    });
    const lastKey = Math.max(corpus.lastKey(), aggregations.last.value ?? 0);
    this.progress.step('Loading the cluster (thousands of records)', Math.floor(lastKey / BLOCK) + 1);
    for (let start = 0; start <= lastKey; start += WINDOW) {
      const listings = corpus.sql<Listing>(`${LISTINGS} WHERE key >= ? AND key < ?`).all(start, start + WINDOW);
      const wanted = groupBy(listings, ({ key }) => key - (key % BLOCK));
      const held = await this.sumsFrom(start);
      for (let block = start; block < start + WINDOW && block <= lastKey; block += BLOCK) {
        const own = wanted.get(block) ?? [];
        if (sum(own.map(markOf)) !== (held.get(block) ?? 0)) {
          const ids = await this.idsFrom(block);
          const lacking = own.filter((listing) => !ids.delete(idOf(listing)));
          if (lacking.length > 0) yield lacking;
          this.superseded.push(...ids);
        }
        this.progress.advance();
      }
    }
  }

  private async sumsFrom(start: number): Promise<Map<number, number>> {
    const blocks = { histogram: { field: 'key', interval: BLOCK }, aggs: { marks: { sum: { field: 'mark' } } } };
    const body = { size: 0, query: keysFrom(start, WINDOW), aggs: { blocks } };
    const { aggregations } = await searchIn<{ blocks: { buckets: Bucket[] } }>(this.client, this.index, body);
    return new Map(aggregations.blocks.buckets.map(({ key, marks }) => [key, marks.value]));
  }

  private async idsFrom(block: number): Promise<Set<string>> {
    const { hits } = await searchIn(this.client, this.index, { size: MOST_HITS, query: keysFrom(block, BLOCK) });
    return new Set(hits.hits.map(({ _id }) => _id));
  }

  /** Sending a line twice does no harm, so all are sent again while the cluster is too busy for some. */
  private bulk(body: object[]): Promise<void> {
    const send = async () => {
      const { items } = (await this.client.bulk({ index: this.index, body })).body;
      const failed = items.flatMap((item) => Object.values(item)).find(({ error }) => error);
      if (!failed) return;
      const code = failed.status === 429 ? 'busy' : 'search_unavailable';
      throw new Problem(code, `The OpenSearch cluster refused a record: ${failed.error!.reason}`);
    };
    const isBusy = (error: Partial<Problem & { statusCode: number }>) =>
      error.code === 'busy' || error.statusCode === 429;
    return pRetry(send, { retries: 6, shouldRetry: ({ error }) => isBusy(error) });
  }
}

type Bucket = { key: number; marks: { value: number } };

const keysFrom = (start: number, count: number) => ({ range: { key: { gte: start, lt: start + count } } });
