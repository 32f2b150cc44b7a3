import { rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { quoted } from '../../support/format.ts';
import { BLANKS } from '../../support/numbers.ts';
import { messageOf, Problem } from '../../support/problem.ts';
import { columnKey, findHeader, HEAD_CHARACTERS, type Header } from '../../support/table.ts';
import { checkWhole, inFile, isGzip, linesOf, statOf, streamText } from '../../support/text-file.ts';
import { identifier, listOf, literal, type Warehouse } from './warehouse.ts';

/** Some columns of a user's file, copied into the warehouse as trimmed text with NULL for a blank. */
export interface Sheet {
  file: string;
  /** Its name in the warehouse. */
  table: string;
  /** The file's name for each column that it has, by our name for it. */
  headings: Record<string, string>;
}

/** A file's column names, with the SQL that reads it into columns c0, c1 and so on. */
export interface Opened {
  names: string[];
  from(handSaved?: boolean): Promise<string>;
}

const isParquet = (file: string) => /\.parquet$/i.test(file);

/** DuckDB takes a path for a pattern. */
const exactPath = (file: string) => literal(file.replace(/[*?[]/g, '[$&]'));

async function headOf(file: string): Promise<string> {
  let head = '';
  for await (const chunk of streamText(file)) {
    head += chunk;
    if (head.length >= HEAD_CHARACTERS) break;
  }
  return head;
}

async function csvReader(file: string, { names, delimiter, line }: Header): Promise<string> {
  const columns = names.map((_, i) => `c${i}: 'VARCHAR'`);
  return `read_csv(${exactPath(file)}, auto_detect = false, header = false, skip = ${line}, columns = {${columns}},
    delim = ${literal(delimiter)}, quote = '"', escape = '"', compression = '${(await isGzip(file)) ? 'gzip' : 'none'}')`;
}

/** DuckDB refuses mixed line endings and lines of spaces, which people's files have. Line numbers stay as they were. */
async function tidiedCopy(warehouse: Warehouse, file: string): Promise<string> {
  const made = warehouse.tidied.get(file);
  if (made) return made;
  const copy = join(warehouse.folder, `${warehouse.newName()}.csv`);
  async function* tidied() {
    let pending = '';
    for await (const { text } of linesOf(streamText(file))) {
      pending += `${text.trim() && text}\n`;
      if (pending.length < HEAD_CHARACTERS) continue;
      yield pending;
      pending = '';
    }
    yield pending;
  }
  await writeFile(copy, tidied()).catch((error) => {
    throw inFile(file, error);
  });
  warehouse.tidied.set(file, copy);
  return copy;
}

async function dropTidiedCopy({ tidied }: Warehouse, file: string): Promise<void> {
  const copy = tidied.get(file);
  tidied.delete(file);
  if (copy) await rm(copy);
}

/** Opens a CSV or Parquet file, if `isHeader` accepts the keys of its columns. */
export async function openFile(
  warehouse: Warehouse,
  file: string,
  isHeader: (keys: string[]) => boolean,
): Promise<Opened | undefined> {
  if (statOf(file).size === 0) throw new Problem('malformed_file', `${file} is empty; it needs a header and rows`);
  if (!isParquet(file)) {
    const header = findHeader(await headOf(file), isHeader);
    return (
      header && {
        names: header.names,
        from: async (handSaved) => csvReader(handSaved ? await tidiedCopy(warehouse, file) : file, header),
      }
    );
  }
  const reader = `read_parquet(${exactPath(file)}, hive_partitioning = false)`;
  const described = await readingFile(file, warehouse.rows<{ column_name: string }>(`DESCRIBE FROM ${reader}`));
  const names = described.map((column) => column.column_name);
  const columns = names.map((name, i) => `${identifier(name)}::VARCHAR AS c${i}`);
  return isHeader(names.map(columnKey))
    ? { names, from: async () => `(SELECT ${columns} FROM ${reader})` }
    : undefined;
}

/** Turns DuckDB's complaints about a file into ours, without the row that they quote. */
export async function readingFile<T>(file: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const message = messageOf(error);
    if (
      !/^(Invalid Input|IO|Invalid|Conversion|Not implemented) Error/.test(message) ||
      /No space left/.test(message)
    )
      throw error;
    const line = /Line: (\d+)/.exec(message)?.[1];
    const widths = /Expected Number of Columns: (\d+) Found: (\d+)/.exec(message);
    const causes: [RegExp, string][] = [
      [/unterminated quote/i, 'a quotation mark is not closed'],
      [/unicode|utf-8 encoded/i, 'it is not UTF-8 text; save it as UTF-8'],
      [/Maximum line size/, 'the line is longer than the limit of 2 MB'],
      [/Parallel CSV Reader/, 'a line is longer than the limit of 2 MB, or a quotation mark is not closed'],
      [/state machine/, 'its line endings are mixed, or a quotation mark is out of place; save it again as CSV'],
    ];
    const cause = widths
      ? `there are ${widths[2]} fields, but the header has ${widths[1]}`
      : (causes.find(([pattern]) => pattern.test(message))?.[1] ??
        `it is cut off or damaged (${message.split('\n')[0]})`);
    throw new Problem('malformed_file', `${file}${line ? `, line ${line}` : ''}: ${cause}`);
  }
}

export interface Wanted {
  /** The file's name for each column, by our name for it. Case, spaces and punctuation do not matter. */
  columns: Record<string, string>;
  /** Columns that are NULL where the file lacks them. */
  optional?: Record<string, string>;
  /** Which rows to keep, in our names. */
  where?: string;
  /** A person, and no publisher, saved it. */
  handSaved?: boolean;
}

/** Columns that go by their own names. */
export const named = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, name]));

/** Copies the wanted columns and rows of one table, which may be split over several files. */
export async function loadSheet(
  warehouse: Warehouse,
  files: string | string[],
  { columns, optional, where = 'true', handSaved }: Wanted,
): Promise<Sheet> {
  const [table, parts, all] = [warehouse.newName(), [files].flat(), { ...columns, ...optional }];
  const headings: Record<string, string> = {};
  await warehouse.run(`CREATE TABLE ${table} (${Object.keys(all).map((ours) => `${ours} VARCHAR`)})`);
  warehouse.reading.progress.step(`Reading ${basename(parts[0]!)}`, parts.length);
  for (const file of parts) {
    const opened = await openWith(warehouse, file, Object.values(columns));
    const [{ names }, from] = [opened, await opened.from(handSaved)];
    const keys = names.map(columnKey);
    const cells = Object.entries(all).map(([ours, theirs]) => {
      const index = keys.indexOf(columnKey(theirs));
      if (index < 0) return `NULL::VARCHAR AS ${ours}`;
      if (keys.lastIndexOf(keys[index]!) > index)
        throw new Problem('malformed_file', `${file}: the column ${quoted(theirs)} appears twice`);
      headings[ours] = names[index]!;
      return `${blankAsNull(`c${index}`)} AS ${ours}`;
    });
    const filled = `coalesce(${Object.keys(columns)}) IS NOT NULL`;
    const insert = `INSERT INTO ${table} FROM (SELECT ${cells} FROM ${from}) WHERE (${where}) AND ${filled}`;
    // DuckDB checks neither a gzip file's end nor how far it unpacks.
    await readingFile(
      file,
      warehouse.runChecked(insert, () => checkWhole(file)),
    );
    await dropTidiedCopy(warehouse, file);
    warehouse.reading.progress.advance();
  }
  return { file: parts[0]!, table, headings };
}

/** Tests the ends of a cell first, since trimming and comparing every cell would cost more than reading it. */
function blankAsNull(cell: string): string {
  const trimmed = `trim(${cell}, ${literal(' \t\u00a0')})`;
  return `CASE WHEN ${cell} >= '0' AND ${cell} < ':' AND NOT suffix(${cell}, ' ') THEN ${cell}
    WHEN lower(${trimmed}) NOT IN (${listOf(BLANKS)}) THEN ${trimmed} END`;
}

async function openWith(warehouse: Warehouse, file: string, required: string[]): Promise<Opened> {
  let missing = required;
  const opened = await openFile(warehouse, file, (keys) => {
    const lacking = required.filter((name) => !keys.includes(columnKey(name)));
    if (lacking.length < missing.length) missing = lacking;
    return lacking.length === 0;
  });
  if (opened) return opened;
  throw new Problem(
    'malformed_file',
    `${file} has no column ${missing.map(quoted).join(', ')}; check its header, and the format or mapping`,
  );
}

export function placeOf({ file, headings }: Sheet, column: string): string {
  return `${file}, column ${quoted(headings[column] ?? column)}`;
}
