import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { sha256 } from '../support/bytes.ts';
import { significant } from '../support/format.ts';
import type { Database } from './database.ts';
import { storageProblemOf } from './faults.ts';
import { withDraft } from './files.ts';
import { refuseNewer } from './formats.ts';

const HEAD_FORMAT = 1;

export interface AuditEvent {
  kind: string;
  actor: string;
  task?: string;
  version?: string;
  detail: object;
}

export interface AuditEntry extends AuditEvent {
  seq: number;
  at: string;
  hash: string;
}

export interface AuditFilter {
  task?: string;
  version?: string;
  kind?: string;
  /** Only entries older than this one. */
  before?: number;
  limit?: number;
}

interface Row {
  seq: number;
  entry: string;
  hash: string;
}

const chained = (previous: string, { seq, entry }: Omit<Row, 'hash'>) => sha256(`${previous}\n${seq}\n${entry}`);

/**
 * What was done to the models, by whom and why. Rows are only ever added, and each one's hash covers the one before.
 *
 * A chain alone cannot show that its last rows were cut off, so its head is also kept in a file. That is written
 * after the commit: a crash may leave it behind the chain, but never ahead.
 */
export class AuditLog {
  constructor(
    private readonly database: Database,
    private readonly headFile: string,
  ) {}

  /** Makes a change and logs it in one transaction, so that neither exists without the other. */
  record(change: () => AuditEvent): AuditEntry {
    const append = this.database.transaction((draft: string): Row => {
      const event = change();
      const last = this.database.prepare<[], Row>('SELECT * FROM audit ORDER BY seq DESC LIMIT 1').get();
      // Going on from the highest number ever used keeps a removed row missing.
      const seq = Math.max(this.highestSeq(), this.head()?.seq ?? 0) + 1;
      const entry = JSON.stringify({ at: new Date().toISOString(), ...event }, (_, value) =>
        typeof value === 'number' && !Number.isInteger(value) ? significant(value) : value,
      );
      const row = { seq, entry, hash: chained(last?.hash ?? '', { seq, entry }) };
      this.database.prepare('INSERT INTO audit VALUES (:seq, :entry, :hash)').run(row);
      // Before the commit, so that a full disk fails the whole change and not only its report.
      writeFileSync(draft, `${seq} ${row.hash}\nformat ${HEAD_FORMAT}\n`, { mode: 0o600, flush: true });
      return row;
    });
    return withDraft(dirname(this.headFile), (draft) => {
      const row = append.immediate(draft);
      this.advanceHead(row, draft);
      return entryOf(row);
    });
  }

  /** Newest first. */
  list({ task, version, kind, before, limit = -1 }: AuditFilter = {}): AuditEntry[] {
    const matches = ['task', 'version', 'kind'].map(
      (field) => `(:${field} IS NULL OR entry ->> '${field}' = :${field})`,
    );
    return this.database
      .prepare<[object], Row>(
        `SELECT * FROM audit WHERE ${matches.join(' AND ')} AND (:before IS NULL OR seq < :before) ORDER BY seq DESC LIMIT :limit`,
      )
      .all({ task, version, kind, before, limit })
      .map(entryOf);
  }

  /** `known` is a hash noted elsewhere at some time; it shows up even a log that was rewritten from end to end. */
  verify(known?: string): { entries: number; head?: string; fault?: string } {
    const head = this.head();
    return this.database.transaction(() => {
      const hashes: string[] = [];
      const broken = (fault: string) => ({ entries: hashes.length, fault });
      for (const row of this.database.prepare<[], Row>('SELECT * FROM audit ORDER BY seq').iterate()) {
        if (row.seq !== hashes.length + 1) return broken(`entry ${hashes.length + 1} has been removed`);
        if (row.hash !== chained(hashes.at(-1) ?? '', row)) return broken(`entry ${row.seq} has been changed`);
        hashes.push(row.hash);
      }
      if (Math.max(this.highestSeq(), head?.seq ?? 0) > hashes.length)
        return broken(`entry ${hashes.length + 1} has been removed`);
      if (head === null) return broken(`${this.headFile} is damaged`);
      if (head && hashes[head.seq - 1] !== head.hash)
        return broken(`entry ${head.seq} or an earlier one has been changed`);
      if (known && !hashes.includes(known)) return broken('no entry has the hash that was given');
      return { entries: hashes.length, head: hashes.at(-1) };
    })();
  }

  private highestSeq(): number {
    return (
      this.database.prepare<[], number>("SELECT seq FROM sqlite_sequence WHERE name = 'audit'").pluck().get() ?? 0
    );
  }

  /** Under the database's lock, or a slower writer could put an older head over a newer one. */
  private advanceHead({ seq }: Row, draft: string): void {
    const advance = this.database.transaction(() => {
      if ((this.head()?.seq ?? 0) < seq) renameSync(draft, this.headFile);
    });
    try {
      advance.immediate();
    } catch (error) {
      // The change is made and must be reported so. The head may lag, as after a crash, until the next entry.
      if (!storageProblemOf(error)) throw error;
    }
  }

  /** Null if the file is there but unreadable. */
  private head(): { seq: number; hash: string } | null | undefined {
    if (!existsSync(this.headFile)) return undefined;
    const text = readFileSync(this.headFile, 'utf8');
    refuseNewer(this.headFile, /^format (\d+)$/m.exec(text)?.[1], HEAD_FORMAT);
    const [, seq, hash] = /^(\d+) ([0-9a-f]{64})$/m.exec(text) ?? [];
    return hash ? { seq: Number(seq), hash } : null;
  }
}

const entryOf = ({ seq, entry, hash }: Row): AuditEntry => ({ seq, ...JSON.parse(entry), hash });
