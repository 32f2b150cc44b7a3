import { parse } from 'node:path';
import Papa from 'papaparse';
import { z } from 'zod';
import type { Driver } from '../../clinical/driver.ts';
import { type Paper, urlOf } from '../../clinical/paper.ts';
import type { Random } from '../../stats/random.ts';
import { sha256 } from '../../support/bytes.ts';
import { oneLine, quoted } from '../../support/format.ts';
import { BLANKS } from '../../support/numbers.ts';
import { located, Problem } from '../../support/problem.ts';
import { columnKey, parseTable } from '../../support/table.ts';
import { readText } from '../../support/text-file.ts';
import { ownWords } from '../phrases.ts';

/** One patient and label, with what each system cited. */
export interface RatedCase {
  query: string;
  patient: string;
  label: string;
  drivers: Driver[];
  lists: Record<string, string[]>;
}

/** What unblinds a sheet. It stays with the evaluator. */
export const sheetKeySchema = z.object({
  k: z.int().min(1),
  cases: z
    .array(
      z.object({
        query: z.string(),
        patient: z.string(),
        /** By system, the sheet's items in the order in which they were cited. */
        lists: z.record(z.string(), z.array(z.string())),
      }),
    )
    .min(1),
  /** Each item's citation id. */
  items: z.record(z.string(), z.string()),
});
export type SheetKey = z.output<typeof sheetKeySchema>;

const SCALE = '0 = no use, 1 = on the outcome only, 2 = on the outcome and a finding';
const COLUMNS = [
  'item',
  'case',
  'outcome',
  'findings',
  'title',
  'year',
  'abstract',
  'link',
  `rating (${SCALE})`,
  'comment',
];
/** A spreadsheet's cell holds 32,767 characters. */
const LONGEST_CELL = 32_000;
/** Without it, Excel takes UTF-8 for a local code page. */
const BYTE_ORDER_MARK = '\uFEFF';

function describeFinding({ name, value, unit, direction }: Driver): string {
  if (unit === 'yes/no') return `${name}: ${value ? 'yes' : 'no'}`;
  return [name, value, unit, direction && `(${direction})`].filter((part) => part !== undefined).join(' ');
}

/**
 * A CSV sheet with one row for each case and paper, however many systems cited it. Cases are shuffled, and papers
 * within a case; nothing in it tells the system, the rank or the patient.
 */
export function makeSheet(
  cases: RatedCase[],
  k: number,
  paperOf: (id: string) => Paper,
  random: Random,
): { csv: string; key: SheetKey } {
  const key: SheetKey = { k, cases: [], items: {} };
  // Items are named by a hash of all that is on the sheet, so that another sheet's key cannot be mistaken for its own.
  const salt = sha256(JSON.stringify(cases));
  const rows = random.shuffled(cases).flatMap(({ query, patient, label, drivers, lists }, place) => {
    // The letter in front keeps a spreadsheet from taking it for a number or a date.
    const itemOf = (id: string) => `r${sha256(`${salt} ${query} ${id}`).slice(0, 10)}`;
    const itemLists = Object.entries(lists).map(([system, ids]) => [system, ids.map(itemOf)]);
    key.cases.push({ query, patient, lists: Object.fromEntries(itemLists) });
    const findings = drivers.map(describeFinding).join('; ');
    return random.shuffled([...new Set(Object.values(lists).flat())]).map((id) => {
      const paper = paperOf(id);
      key.items[itemOf(id)] = id;
      const cells = [
        itemOf(id),
        place + 1,
        ownWords(label),
        findings,
        paper.title,
        paper.year,
        paper.abstract,
        urlOf(paper),
        '',
        '',
      ];
      return cells.map((cell) => oneLine(String(cell ?? '')).slice(0, LONGEST_CELL));
    });
  });
  return { csv: `${BYTE_ORDER_MARK}${Papa.unparse([COLUMNS, ...rows], { escapeFormulae: true })}\r\n`, key };
}

export interface Rater {
  name: string;
  /** By item. One that was left blank is absent. */
  ratings: Map<string, number>;
}

const isRating = (key: string) => key.startsWith('rating');

/** Items and ratings are ASCII, so it does not matter what a spreadsheet's code page has made of the abstracts. */
const lenientUtf8 = new TextDecoder();

/** A filled sheet. Each column whose name begins with "rating" is one rater's. */
export function readRaters(path: string, key: SheetKey): Rater[] {
  const text = readText(path, lenientUtf8);
  return located(path, () => {
    const table = parseTable(text, (keys) => keys.includes('item') && keys.some(isRating));
    if (!table)
      throw new Problem(
        'malformed_file',
        'no header with the columns item and rating; save the sheet as CSV, with its first row',
      );
    const keys = table.names.map(columnKey);
    const columns = keys.flatMap((name, column) => (isRating(name) ? column : []));
    const itemColumn = keys.indexOf('item');
    const raters = columns.map((column) => {
      const ratings = new Map<string, number>();
      for (const { line, cells } of table.rows)
        located(`line ${line}`, () => addRating(ratings, key, cells[itemColumn]!, cells[column]!));
      const heading = table.names[column]!.replace(`(${SCALE})`, '').trim();
      return { name: columns.length > 1 ? `${parse(path).name}: ${heading}` : parse(path).name, ratings };
    });
    const active = raters.filter(({ ratings }) => ratings.size > 0);
    if (active.length === 0)
      throw new Problem('insufficient_data', 'no row has a rating; fill in the rating column with 0, 1 or 2');
    return active;
  });
}

function addRating(ratings: Map<string, number>, key: SheetKey, cell: string, written: string): void {
  if (BLANKS.includes(written.toLowerCase())) return;
  const item = cell.toLowerCase();
  if (!Object.hasOwn(key.items, item))
    throw new Problem(
      'malformed_file',
      `the item ${quoted(cell)} is not in the key; use the key that was made with this sheet`,
    );
  if (!/^[012]([.,]0{1,2})?$/.test(written))
    throw new Problem('malformed_file', `${quoted(written)} is not a rating; use ${SCALE}`);
  const rating = Number(written[0]);
  if ((ratings.get(item) ?? rating) !== rating)
    throw new Problem(
      'malformed_file',
      `the item ${item} has two different ratings; give each rater a file or a column`,
    );
  ratings.set(item, rating);
}
