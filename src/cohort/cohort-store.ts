import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Series, Stay } from '../clinical/stay.ts';
import { type Database, openDatabase } from '../store/database.ts';
import { damagedFile } from '../store/faults.ts';
import { moveUnlessTaken, writeAtomically } from '../store/files.ts';
import type { Home } from '../store/home.ts';
import { aligned, bytesOf } from '../support/bytes.ts';
import { quoted } from '../support/format.ts';
import { Problem, systemCodeOf } from '../support/problem.ts';
import type { LabelCounts } from './describe.ts';

const MIGRATIONS = [
  `CREATE TABLE summary (json TEXT NOT NULL);
   CREATE TABLE stays (
     stay_id TEXT NOT NULL UNIQUE,
     facts TEXT NOT NULL,    -- JSON: the stay, with each series replaced by its length
     readings BLOB NOT NULL  -- float64: for each series in turn, its hours and then its values
   );`,
  // Null for stays that were stored before there was one.
  'ALTER TABLE stays ADD COLUMN checksum INTEGER',
];

/** SQLite does not notice a changed byte within a value, and a model would learn from it. */
const checksumOf = (facts: string, readings: Uint8Array) => crc32(facts, crc32(readings));

export interface CohortSummary {
  name: string;
  format: string;
  simulated: boolean;
  stays: number;
  patients: number;
  readings: number;
  /** How many impossible readings of each variable were left out. */
  setAside: Record<string, number>;
  /** For each built-in task that the data has labels for, the stays of its population. */
  tasks: Record<string, { stays: number; labels: LabelCounts }>;
  /** Names and codes that were not read, by file. */
  unmapped: Record<string, string[]>;
  notes: string[];
}

export interface Cohort {
  summary: CohortSummary;
  /** All of them, or those with the given ids. */
  stays(ids?: Iterable<string>): Iterable<Stay>;
}

type StoredFacts = Omit<Stay, 'series' | 'context'> & {
  series: Record<string, number>;
  context: Record<string, number | null>;
};

function fileOf(name: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u.test(name)) return `${name}.db`;
  throw new Problem(
    'invalid_input',
    `${quoted(name)} cannot name a cohort; use up to 64 letters, digits, ., _ and -`,
  );
}

export function cohortNames(home: Home): string[] {
  const files = existsSync(home.cohorts) ? readdirSync(home.cohorts) : [];
  return files.filter((file) => file.endsWith('.db')).map((file) => file.slice(0, -'.db'.length));
}

export interface Destination {
  name: string;
  replace?: boolean;
}

export const nameTaken = (name: string) =>
  new Problem('already_exists', `The cohort ${quoted(name)} exists; choose another name, or pass --replace`);

/** Writes a cohort whole or not at all. `fill` adds the stays and then says what they amount to. */
export async function saveCohort(
  home: Home,
  { name, replace }: Destination,
  fill: (add: (stay: Stay) => void) => Promise<CohortSummary>,
): Promise<CohortSummary> {
  const file = fileOf(name);
  const path = join(home.cohorts, file);
  let summary!: CohortSummary;
  await writeAtomically(home.cohorts, async (draft) => {
    const database = openDatabase(draft, MIGRATIONS, 'as it is');
    try {
      // The draft is thrown away on any failure, so it needs no journal on disk.
      database.pragma('journal_mode = MEMORY');
      database.exec('BEGIN');
      summary = await fill(stayWriter(database));
      database.prepare('INSERT INTO summary VALUES (?)').run(JSON.stringify(summary));
      database.exec('COMMIT');
    } finally {
      database.close();
    }
    // The name was free when the import began, but another may have taken it since.
    if (moveUnlessTaken(draft, path)) return undefined;
    if (!replace) throw nameTaken(name);
    // What a killed reader left beside the old file would be played into the new one.
    for (const log of ['-wal', '-journal']) rmSync(path + log, { force: true });
    return file;
  });
  return summary;
}

function stayWriter(database: Database): (stay: Stay) => void {
  const insert = database.prepare('INSERT INTO stays VALUES (?, ?, ?, ?)');
  return (stay) => {
    const lengths: Record<string, number> = {};
    for (const id in stay.series) lengths[id] = stay.series[id]!.hours.length;
    const readings = new Float64Array(Object.values(lengths).reduce((size, length) => size + 2 * length, 0));
    let offset = 0;
    for (const { hours, values } of Object.values(stay.series)) {
      readings.set(hours, offset);
      readings.set(values, offset + hours.length);
      offset += 2 * hours.length;
    }
    const [facts, bytes] = [JSON.stringify({ ...stay, series: lengths }), bytesOf(readings)];
    try {
      insert.run(stay.stayId, facts, bytes, checksumOf(facts, bytes));
    } catch (error) {
      if (systemCodeOf(error) !== 'SQLITE_CONSTRAINT_UNIQUE') throw error;
      throw new Problem(
        'malformed_file',
        `The stay ${quoted(stay.stayId)} appears twice; give each stay its own id`,
      );
    }
  };
}

export function openCohort(home: Home, name: string): Cohort {
  const path = join(home.cohorts, fileOf(name));
  if (!existsSync(path)) {
    const names = cohortNames(home);
    const mend = names.length ? `use one of ${names.join(', ')}` : 'make one with `anamnesis cohort import`';
    throw new Problem('not_found', `There is no cohort ${quoted(name)} in ${home.root}; ${mend}`);
  }
  function* select<Row>(sql: string, ...values: string[]): Generator<Row> {
    const database = openDatabase(path, MIGRATIONS, 'as it is');
    try {
      yield* database.prepare<string[], Row>(sql).iterate(...values);
    } finally {
      database.close();
    }
  }
  const [summary] = [...select<{ json: string }>('SELECT json FROM summary')];
  return {
    summary: JSON.parse(summary!.json),
    *stays(ids) {
      const [where, ...values] = ids
        ? ['stay_id IN (SELECT value FROM json_each(?))', JSON.stringify([...ids])]
        : ['true'];
      for (const row of select<{ facts: string; readings: Buffer; checksum: number | null }>(
        `SELECT facts, readings, checksum FROM stays WHERE ${where}`,
        ...values,
      )) {
        if (row.checksum !== null && row.checksum !== checksumOf(row.facts, row.readings)) throw damagedFile(path);
        yield decodeStay(JSON.parse(row.facts), new Float64Array(aligned(row.readings)));
      }
    },
  };
}

function decodeStay(facts: StoredFacts, readings: Float64Array): Stay {
  let offset = 0;
  const take = (length: number) => {
    const numbers: number[] = [];
    for (const end = offset + length; offset < end; offset++) numbers.push(readings[offset]!);
    return numbers;
  };
  const series: Record<string, Series> = {};
  for (const [id, length] of Object.entries(facts.series))
    series[id] = { hours: take(length), values: take(length) };
  const context = Object.entries(facts.context).map(([id, value]) => [id, value ?? Number.NaN]);
  return { ...facts, series, context: Object.fromEntries(context) };
}
