import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { damagedFile, isCorruption } from './faults.ts';
import { moveUnlessTaken, withDraft } from './files.ts';
import { refuseNewer } from './formats.ts';

export type Database = Sqlite.Database;

/** WAL lets readers work beside a writer. A file that is only read, or replaced as a whole, is better without. */
type Journal = 'WAL' | 'as it is';

/**
 * Opens a database, making it if need be. Its format version is the number of `migrations` applied, so a released
 * migration is never edited: a change is a new one at the end.
 */
export function openDatabase(path: string, migrations: readonly string[], journal: Journal = 'WAL'): Database {
  if (!existsSync(path)) create(path, migrations, journal);
  const database = connect(path);
  try {
    setUp(database, migrations, journal);
    return database;
  } catch (error) {
    database.close();
    throw isCorruption(error) ? damagedFile(path) : error;
  }
}

/** A connection to a database that exists, whatever its format. */
export function connect(path: string): Database {
  // SQLite would take an emptied file for a new one, and delete what its log still holds.
  if (statSync(path).size === 0) throw damagedFile(path);
  return new Sqlite(path, { fileMustExist: true, timeout: 5000 });
}

/** Reads every page. It finds a broken structure, but not a changed byte within a value. */
export function isWhole(path: string): boolean {
  if (statSync(path).size === 0) return false;
  const database = connect(path);
  try {
    return database.pragma('quick_check(1)', { simple: true }) === 'ok';
  } catch (error) {
    if (isCorruption(error)) return false;
    throw error;
  } finally {
    database.close();
  }
}

export const formatOf = (database: Database) => database.pragma('user_version', { simple: true }) as number;

function setUp(database: Database, migrations: readonly string[], journal: Journal): void {
  const pending = () => {
    refuseNewer(database.name, formatOf(database), migrations.length);
    return migrations.slice(formatOf(database));
  };
  const isBehind = pending().length > 0;
  if (journal === 'WAL') database.pragma('journal_mode = WAL');
  // What has been acknowledged must survive a power cut too.
  database.pragma('synchronous = FULL');
  const migrate = database.transaction(() => {
    for (const migration of pending()) database.exec(migration);
    database.pragma(`user_version = ${migrations.length}`);
  });
  if (isBehind) migrate.immediate();
}

/** A database appears with its tables or not at all, so two first commands cannot trip over each other. */
function create(path: string, migrations: readonly string[], journal: Journal): void {
  withDraft(dirname(path), (draft) => {
    // SQLite would make it readable by all.
    writeFileSync(draft, '', { mode: 0o600 });
    const database = new Sqlite(draft);
    try {
      database.pragma('journal_mode = MEMORY');
      setUp(database, migrations, 'as it is');
      if (journal === 'WAL') database.pragma('journal_mode = WAL');
    } finally {
      database.close();
    }
    // The log of a database that was deleted would be played into this one.
    if (existsSync(`${path}-wal`) && !existsSync(path)) rmSync(`${path}-wal`, { force: true });
    moveUnlessTaken(draft, path);
  });
}
