import { LRUCache } from 'lru-cache';
import Papa from 'papaparse';
import { remember } from './collections.ts';

import { checkCount, checkMarks } from './limits.ts';
import { Problem } from './problem.ts';

const DELIMITERS = ['|', '\t', ';', ',', ' '];
/** How many lines of titles and notes may stand above a header. */
const HEADER_SEARCH_LINES = 30;
/** A header ends within this much of a file's start. */
export const HEAD_CHARACTERS = 1 << 16;
const MAX_LINES = 1_000_000;
const MAX_CELLS = 5_000_000;
/** As in DuckDB, which reads the large tables. */
const MAX_LINE_CHARACTERS = 2 << 20;

export interface Header {
  /** As written, trimmed. */
  names: string[];
  delimiter: string;
  /** Counted from 1. */
  line: number;
}

export interface Table extends Header {
  rows: { line: number; cells: string[] }[];
}

/** Thousands of files may share one header. */
const columnKeys = new LRUCache<string, string>({ max: 1000 });

/** A column name without what people vary: case, spaces and punctuation. */
export function columnKey(name: string): string {
  return remember(columnKeys, name, () => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, ''));
}

/** Splitting on a string is several times quicker than on a pattern. */
const lineEndOf = (text: string) => (text.includes('\r') ? /\r\n|\r|\n/ : '\n');

/** The lines of a table or list that is held in memory. */
export function splitLines(text: string): string[] {
  const lines = text.split(lineEndOf(text), MAX_LINES + 2);
  checkCount(lines.length - 1, MAX_LINES, 'lines');
  const long = lines.findIndex((line) => line.length > MAX_LINE_CHARACTERS);
  if (long < 0) return lines;
  throw new Problem('too_large', `line ${long + 1} is longer than the limit of ${MAX_LINE_CHARACTERS >> 20} MB`);
}

/** The first line that, under some delimiter, has column keys which `isHeader` accepts. */
export function findHeader(text: string, isHeader: (keys: string[]) => boolean): Header | undefined {
  const lines = text.slice(0, HEAD_CHARACTERS).split(lineEndOf(text), HEADER_SEARCH_LINES);
  for (const [index, line] of lines.entries()) {
    for (const delimiter of DELIMITERS.filter((candidate) => line.includes(candidate))) {
      const names = Papa.parse<string[]>(line, { delimiter }).data[0]!.map((name) => name.trim());
      while (names.at(-1) === '') names.pop();
      if (isHeader(names.map(columnKey))) return { names, delimiter, line: index + 1 };
    }
  }
  return undefined;
}

/** Delimited text as people save it: any common delimiter, titles above the header, blank rows anywhere. */
export function parseTable(text: string, isHeader: (keys: string[]) => boolean): Table | undefined {
  const header = findHeader(text, isHeader);
  if (!header) return undefined;
  const { delimiter } = header;
  checkMarks(text, delimiter, MAX_CELLS, 'cells');
  checkMarks(text, '"', MAX_CELLS, 'quotation marks');
  const lines = splitLines(text).slice(header.line);
  // Most files have no quotation marks or padding, and splitting them takes a third of the time.
  const { data, errors } = text.includes('"')
    ? Papa.parse<string[]>(lines.join('\n'), { delimiter, newline: '\n' })
    : { data: lines.map((line) => line.split(delimiter)), errors: [] };
  const isPadded = /[^\S\r\n]|"/.test(text);
  const width = header.names.length;
  const rows: Table['rows'] = [];
  for (const [index, raw] of data.entries()) {
    const line = header.line + 1 + index;
    if (errors[0]?.row === index)
      throw new Problem('malformed_file', `line ${line}: a quotation mark is not closed`);
    const cells = isPadded ? raw.map((cell) => cell.trim()) : raw;
    const filled = cells.findLastIndex(Boolean) + 1;
    // A remark, but not a row that begins with a spreadsheet's #N/A.
    if (
      filled === 0 ||
      (filled === 1 && /^#(\s|$)/.test(cells[0]!)) ||
      (cells.length < width && cells[0]!.startsWith('#'))
    )
      continue;
    if (cells.length < width || filled > width) {
      throw new Problem('malformed_file', `line ${line} has ${cells.length} fields, but the header has ${width}`);
    }
    rows.push({ line, cells });
  }
  return { ...header, rows };
}
