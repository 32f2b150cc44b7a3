import { resolve } from 'node:path';
import { Client, errors } from '@opensearch-project/opensearch';
import pRetry from 'p-retry';
import type { Home } from '../../store/home.ts';
import type { Settings } from '../../store/settings.ts';
import { Problem } from '../../support/problem.ts';
import { readText } from '../../support/text-file.ts';

export type ClusterSettings = Settings['search'];

/** A client that moves on to the next node when one fails. The password is read from the environment only. */
export function connect(home: Home, { urls, username, certificate }: ClusterSettings, timeoutMs: number): Client {
  return new Client({
    nodes: urls,
    auth: username ? { username, password: process.env.OPENSEARCH_PASSWORD ?? '' } : undefined,
    ssl: certificate ? { ca: readText(resolve(home.root, certificate)) } : undefined,
    requestTimeout: timeoutMs,
    maxRetries: Math.max(3, urls.length),
  });
}

/** The most hits that OpenSearch gives by default. */
export const MOST_HITS = 10_000;

interface Answer<Aggregations> {
  hits: { hits: { _id: string; _score: number }[] };
  aggregations: Aggregations;
}

/** Fails if a shard is lost, where OpenSearch by default would answer from the others. */
export async function searchIn<Aggregations>(
  client: Client,
  index: string,
  body: object,
  type = 'query_then_fetch',
) {
  const querystring = { allow_partial_search_results: false, search_type: type };
  const request = { method: 'POST', path: `/${index}/_search`, querystring, body };
  // A node that dies between a search's two phases fails it, though another copy of its shard lives.
  const { body: answer } = await pRetry(async () => client.transport.request(request), {
    retries: 3,
    minTimeout: 50,
    shouldRetry: ({ error }) => error instanceof errors.ResponseError && error.statusCode >= 429,
  }).catch(asProblem);
  return answer as Answer<Aggregations>;
}

/** For `catch`. It gives the kind of failure and not the cluster's own words, which may quote a query. */
export function asProblem(error: unknown): never {
  if (!(error instanceof errors.OpenSearchClientError)) throw error;
  throw new Problem('search_unavailable', `The OpenSearch cluster ${failureOf(error)}`);
}

function failureOf(error: errors.OpenSearchClientError): string {
  if (!(error instanceof errors.ResponseError)) return `does not answer (${error.message}); check search.urls`;
  const { type = `status ${error.statusCode}`, reason = '' } = error.body?.error ?? {};
  if (type === 'index_not_found_exception') return "has lost this corpus's index; run `anamnesis corpus reindex`";
  if ([401, 403].includes(error.statusCode)) return 'refused us; check search.username and OPENSEARCH_PASSWORD';
  if (/unknown setting \[index\.knn\]/.test(reason))
    return 'lacks the k-NN plugin; install opensearch-knn on every node';
  return `failed with ${type}; its log says more`;
}
