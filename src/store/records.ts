import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { AuditLog } from './audit-log.ts';
import { CardLog } from './card-log.ts';
import { CheckLog } from './check-log.ts';
import { connect, type Database, formatOf, openDatabase } from './database.ts';
import { refuseNewer } from './formats.ts';
import type { Home } from './home.ts';
import { Keys } from './keys.ts';
import { PredictionLog } from './prediction-log.ts';
import { Registry } from './registry.ts';

const MIGRATIONS = [
  `CREATE TABLE models (version TEXT PRIMARY KEY, task TEXT NOT NULL, created_at TEXT NOT NULL, standing TEXT NOT NULL);
   CREATE TABLE activations (
     seq INTEGER PRIMARY KEY,
     task TEXT NOT NULL,
     version TEXT NOT NULL REFERENCES models,
     previous INTEGER REFERENCES activations,
     is_rollback INTEGER NOT NULL,
     after_prediction INTEGER NOT NULL
   );
   CREATE TABLE predictions (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     created_at TEXT NOT NULL,
     task TEXT NOT NULL,
     model_version TEXT NOT NULL REFERENCES models,
     corpus_fingerprint TEXT,
     patient_id TEXT NOT NULL,
     request TEXT NOT NULL,   -- JSON, with its defaults filled in
     response TEXT NOT NULL   -- the very bytes that were served
   );
   CREATE INDEX predictions_by_task ON predictions (task, seq, patient_id);
   CREATE TABLE citations (
     prediction INTEGER NOT NULL REFERENCES predictions ON DELETE CASCADE,
     record_id TEXT NOT NULL,
     PRIMARY KEY (prediction, record_id)
   ) WITHOUT ROWID;
   CREATE TABLE outcomes (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     prediction INTEGER NOT NULL REFERENCES predictions ON DELETE CASCADE,
     label TEXT NOT NULL,
     value INTEGER,           -- NULL once taken back
     received_at TEXT NOT NULL,
     UNIQUE (prediction, label)
   );
   CREATE TABLE retries (
     key TEXT PRIMARY KEY,
     digest TEXT NOT NULL,
     prediction INTEGER NOT NULL UNIQUE REFERENCES predictions ON DELETE CASCADE
   ) WITHOUT ROWID;
   CREATE TABLE cards (uuid TEXT PRIMARY KEY, prediction INTEGER NOT NULL REFERENCES predictions ON DELETE CASCADE, label TEXT NOT NULL);
   CREATE INDEX cards_by_prediction ON cards (prediction);
   CREATE TABLE feedback (
     card TEXT NOT NULL REFERENCES cards ON DELETE CASCADE, at TEXT NOT NULL, outcome TEXT NOT NULL,
     reason TEXT, comment TEXT, PRIMARY KEY (card, at)
   );
   CREATE TABLE api_keys (
     hash TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT
   );
   CREATE TABLE drift_checks (
     seq INTEGER PRIMARY KEY, task TEXT NOT NULL, version TEXT NOT NULL, checked_at TEXT NOT NULL,
     digest TEXT NOT NULL, report TEXT
   );
   CREATE TABLE audit (seq INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT NOT NULL, hash TEXT NOT NULL);
   CREATE TRIGGER audit_is_not_changed BEFORE UPDATE ON audit BEGIN SELECT raise(ABORT, 'the audit log is append-only'); END;
   CREATE TRIGGER audit_is_not_cut BEFORE DELETE ON audit BEGIN SELECT raise(ABORT, 'the audit log is append-only'); END;`,
];

export interface Records {
  database: Database;
  registry: Registry;
  predictions: PredictionLog;
  checks: CheckLog;
  cards: CardLog;
  keys: Keys;
  audit: AuditLog;
}

const pathIn = (home: Home) => join(home.records, 'records.db');

export const hasRecords = (home: Home) => existsSync(pathIn(home));

/** Refuses records that this build could not open, without migrating those that it could. */
export function refuseNewerRecords(home: Home): void {
  if (!hasRecords(home)) return;
  const database = connect(pathIn(home));
  try {
    refuseNewer(pathIn(home), formatOf(database), MIGRATIONS.length);
  } finally {
    database.close();
  }
}

/** The database of what has happened here: which models exist and serve, and what they have answered. */
export function openRecords(home: Home): Records {
  const database = openDatabase(pathIn(home), MIGRATIONS);
  return {
    database,
    registry: new Registry(database),
    predictions: new PredictionLog(database),
    checks: new CheckLog(database),
    cards: new CardLog(database),
    keys: new Keys(database),
    audit: new AuditLog(database, join(home.records, 'audit.head')),
  };
}
