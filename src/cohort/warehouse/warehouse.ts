import { rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { makeDraftFolder } from '../../store/files.ts';
import { counted, quoted } from '../../support/format.ts';
import { Problem } from '../../support/problem.ts';
import type { Reading } from '../source.ts';

/** Beyond this DuckDB works from disk. It needs some for each thread, so the threads are bounded too. */
const MEMORY_LIMIT = '1500MB';
const MOST_THREADS = 6;

type Constant = string | number | boolean | undefined;

export function literal(value: Constant): string {
  if (typeof value !== 'string') return String(value ?? 'NULL');
  // A NUL would end the statement.
  if (value.includes('\0')) return `decode(from_hex('${Buffer.from(value).toString('hex')}'))`;
  return `'${value.replaceAll("'", "''")}'`;
}

export const identifier = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const listOf = (values: readonly Constant[]) => values.map(literal).join(', ');

/** A throwaway DuckDB database, in which an import's tables are read and joined. */
export class Warehouse {
  readonly notes: string[] = [];
  /** Where the tidied copy of each hand-saved file lies, until it is loaded. */
  readonly tidied = new Map<string, string>();
  private names = 0;

  private constructor(
    readonly reading: Reading,
    readonly connection: DuckDBConnection,
    /** For files that go with it. */
    readonly folder: string,
    readonly close: () => void,
  ) {}

  /** Hands a new warehouse to `work`, and closes it if that fails. Otherwise closing it falls to `work`. */
  static async open<T>(reading: Reading, work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
    const folder = makeDraftFolder(reading.scratch);
    const instance = await DuckDBInstance.create(join(folder, 'import.duckdb'), {
      memory_limit: MEMORY_LIMIT,
      threads: String(Math.min(MOST_THREADS, availableParallelism())),
      preserve_insertion_order: 'false',
      autoinstall_known_extensions: 'false',
    });
    const connection = await instance.connect();
    const warehouse = new Warehouse(reading, connection, folder, () => {
      connection.closeSync();
      instance.closeSync();
      rmSync(folder, { recursive: true, force: true });
    });
    try {
      await warehouse.run('PRAGMA disable_checkpoint_on_shutdown');
      await warehouse.setTimeZone(reading.timeZone ?? 'UTC');
      return await work(warehouse);
    } catch (error) {
      warehouse.close();
      throw error;
    }
  }

  private async setTimeZone(zone: string): Promise<void> {
    await this.run(`SET TimeZone = ${literal(zone)}`).catch(() => {
      throw new Problem(
        'invalid_input',
        `--time-zone: ${quoted(zone)} is not a zone; name one such as Europe/Berlin`,
      );
    });
  }

  async run(sql: string): Promise<void> {
    await this.connection.run(sql);
  }

  /** Runs `sql` beside a check. If that fails the work is stopped, and the check's fault comes first. */
  async runChecked(sql: string, check: () => Promise<void>): Promise<void> {
    const started = this.connection.start(sql);
    const checked = check().catch(async (error) => {
      // DuckDB forgets an interruption that comes before the query has begun.
      await Promise.allSettled([started]);
      this.connection.interrupt();
      throw error;
    });
    for (const result of await Promise.allSettled([checked, started.then((pending) => pending.getResult())])) {
      if (result.status === 'rejected') throw result.reason;
    }
  }

  /** Cast counts to DOUBLE or INTEGER: a BIGINT arrives as a bigint. */
  async rows<Row>(sql: string): Promise<Row[]> {
    return (await this.connection.runAndReadAll(sql)).getRowObjectsJS() as Row[];
  }

  async count(from: string): Promise<number> {
    return (await this.rows<{ n: number }>(`SELECT count(*)::DOUBLE AS n FROM ${from}`))[0]!.n;
  }

  /** Notes how many rows `from` has, if it has any. */
  async noteRows(from: string, note: (rows: string) => string): Promise<void> {
    const count = await this.count(from);
    if (count > 0) this.notes.push(note(counted(count, 'row')));
  }

  newName(): string {
    return `made_${++this.names}`;
  }
}
