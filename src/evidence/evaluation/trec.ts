import { text as wholeText } from 'node:stream/consumers';
import type { Judgements } from '../../stats/ranking.ts';
import { remember } from '../../support/collections.ts';
import { quoted } from '../../support/format.ts';
import { checkCount } from '../../support/limits.ts';
import { located, Problem } from '../../support/problem.ts';
import { columnKey, parseTable } from '../../support/table.ts';
import { filledLinesOf, streamSmallText } from '../../support/text-file.ts';

/** Each query's documents, best first. */
export type Run = Map<string, string[]>;
export type Qrels = Map<string, Judgements>;

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** Room for a thousand documents for each of 5,000 queries. */
const MAX_RUN_BYTES = 256 << 20;
const MAX_QUERIES = 1_000_000;
/** What a table of judgements calls its query, its document and its relevance. */
const QRELS_COLUMNS = [
  /^(query|queryid|qid|topic|topicid)$/,
  /^(corpusid|doc|docid|docno|document|documentid)$/,
  /^(score|rel|relevance|label|grade)$/,
];

/** For each query, a number for each document. */
type Numbers = Map<string, Map<string, number>>;

function add(numbers: Numbers, [query, document, value]: (string | undefined)[]): void {
  if (!query || !document) throw new Problem('malformed_file', 'the query or the document is missing');
  if (!NUMBER.test(value!) || !Number.isFinite(Number(value)))
    throw new Problem('malformed_file', `${quoted(value!)} is not a number such as 2 or 0.5`);
  const documents = remember(numbers, query, () => new Map<string, number>());
  if ((documents.get(document) ?? Number(value)) !== Number(value))
    throw new Problem('malformed_file', `${quoted(document)} is listed twice for query ${quoted(query)}; keep one`);
  documents.set(document, Number(value));
  checkCount(numbers.size, MAX_QUERIES, 'queries');
}

/** Lines of fields between blanks, as `form` names them. The query is the first and the document the third. */
async function readTrec(path: string, form: string, numberField: number): Promise<Numbers> {
  const numbers: Numbers = new Map();
  const width = form.split(' ').length;
  for await (const { text, number: line } of filledLinesOf(path, streamSmallText(path, MAX_RUN_BYTES))) {
    const fields = text.trim().split(/\s+/, width + 1);
    if (fields[0]!.startsWith('#')) continue;
    located(`${path}: line ${line}`, () => {
      if (fields.length !== width || fields[0]!.startsWith('"'))
        throw new Problem(
          'malformed_file',
          `${quoted(text)} is not "${form}", unquoted and with spaces or tabs between`,
        );
      add(numbers, [fields[0], fields[2], fields[numberField]]);
    });
  }
  if (numbers.size === 0) throw new Problem('malformed_file', `${path} has no line of the form "${form}"`);
  return numbers;
}

/** TREC's four columns, or a table with a header such as BEIR's; plain or gzipped. */
export async function readQrels(path: string): Promise<Qrels> {
  const text = await wholeText(streamSmallText(path));
  const placesIn = (keys: string[]) => QRELS_COLUMNS.map((name) => keys.findIndex((key) => name.test(key)));
  const table = located(path, () => parseTable(text, (keys) => !placesIn(keys).includes(-1)));
  if (!table) return readTrec(path, 'query 0 document relevance', 3);
  if (table.rows.length === 0) throw new Problem('malformed_file', `${path} has a header but no judgements`);
  const [numbers, places]: [Numbers, number[]] = [new Map(), placesIn(table.names.map(columnKey))];
  for (const { line, cells } of table.rows)
    located(`${path}: line ${line}`, () =>
      add(
        numbers,
        places.map((place) => cells[place]),
      ),
    );
  return numbers;
}

/** As in trec_eval, the ranks are ignored: the order is by score, and between equals by descending id. */
export async function readRun(path: string): Promise<Run> {
  const queries = await readTrec(path, 'query Q0 document rank score name', 4);
  const ranked = (scores: Map<string, number>) =>
    [...scores].sort(([a, x], [b, y]) => y - x || (a < b ? 1 : -1)).map(([document]) => document);
  return new Map([...queries].map(([query, scores]) => [query, ranked(scores)]));
}

/** Scores count down from the top, so that every reader finds this very order. */
export function formatRun(run: Run, name: string): string {
  return [...run]
    .flatMap(([query, ids]) => ids.map((id, i) => `${query} Q0 ${id} ${i + 1} ${ids.length - i} ${name}\n`))
    .join('');
}

export function formatQrels(qrels: Qrels, dialect: 'trec' | 'beir' = 'trec'): string {
  const rows = [...qrels].flatMap(([query, judgements]) => [...judgements].map(([id, gain]) => [query, id, gain]));
  if (dialect === 'trec') return rows.map(([query, id, gain]) => `${query} 0 ${id} ${gain}\n`).join('');
  return [['query-id', 'corpus-id', 'score'], ...rows].map((row) => `${row.join('\t')}\n`).join('');
}
