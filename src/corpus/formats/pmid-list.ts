import { quoted } from '../../support/format.ts';
import { checkCount } from '../../support/limits.ts';
import { Problem } from '../../support/problem.ts';
import { columnKey, findHeader, parseTable, splitLines } from '../../support/table.ts';
import { MAX_RECORD_CHARACTERS } from '../../support/text-file.ts';
import { type Entry, PMID, PUBMED_LINK } from './entry.ts';

const MAX_IDS = 1_000_000;
const LINE_END = /\r\n|\r|\n/;
/** A spreadsheet's error, such as #N/A, stands where an id should be, and so is no comment. */
const COMMENT = /#(?!N\/A|[A-Z/0]+[!?]).*/;
/** 31,234,567 is one id: nobody lists the PMIDs 31, 234 and 567. A shorter number needs quotation marks to be one. */
const GROUPED = /(?<![\d.,])\d{1,2}([,. ])\d{3}\1\d{3}(?![.,]?\d)|"\d{1,3}(?:,\d{3})+"/g;
const LINKS = new RegExp(`(?:https?://)?(?:www\\.)?${PUBMED_LINK.source}/?`, 'g');

const hasPmidColumn = (keys: string[]) =>
  keys.length > 1 && keys.includes('pmid') && !keys.some((key) => PMID.test(key));

/** Whether a file that begins so has a PMID heading, or is mostly ids. */
export function listsPmids(head: string): boolean {
  const lines = head.split(LINE_END);
  if (lines.some((line) => /^"?pmids?"?$/i.test(line.trim())) || findHeader(head, hasPmidColumn)) return true;
  const firstWords = lines.flatMap((line) => wordsIn(line)[0] ?? []);
  return 2 * firstWords.filter((word) => PMID.test(word)).length >= firstWords.length;
}

/** PubMed's CSV, which has no abstracts, or a plain list: either way, ids to fetch. */
export async function* readPmidList(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  let text = '';
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length > 4 * MAX_RECORD_CHARACTERS)
      throw new Problem('too_large', 'a list of ids may be 64 MB at most');
  }
  let count = 0;
  for (const { line, words } of rowsOf(text)) {
    count += words.length;
    checkCount(count, MAX_IDS, 'ids');
    for (const word of words) {
      if (PMID.test(word)) yield { kind: 'wanted', pmid: word };
      else
        yield {
          kind: 'malformed',
          position: `line ${line}`,
          reason: `${quoted(word)} is not a PMID in plain digits`,
        };
    }
  }
}

function* rowsOf(text: string): Generator<{ line: number; words: string[] }> {
  const table = parseTable(text, hasPmidColumn);
  if (!table) {
    for (const [index, row] of splitLines(text).entries()) yield { line: index + 1, words: wordsIn(row) };
    return;
  }
  const column = table.names.map(columnKey).indexOf('pmid');
  for (const { line, cells } of table.rows) {
    const words = wordsIn(`"${cells[column]}"`);
    yield { line, words: words.length > 0 ? words : [cells[column]!] };
  }
}

/** A line's would-be ids. A line of prose, such as a title, is one word, so a year in it is not taken for an id. */
function wordsIn(line: string): string[] {
  const bare = line
    .normalize('NFKC')
    .replace(COMMENT, '')
    .replace(LINKS, '$1')
    .replace(GROUPED, (number) => number.replace(/\D/g, ''))
    .replace(/\bpmids?\b:?|"/gi, '')
    .replace(/(?<=\d{4})[.,]00?\b/g, '');
  const words = bare.split(/[\s,;]+/).filter(Boolean);
  return words.every((word) => /^[\d.]+$/.test(word)) ? words : [bare.trim()];
}
