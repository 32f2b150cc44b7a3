import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Statement } from 'better-sqlite3';
import { doiIn, NLM_ATTRIBUTION, type Paper } from '../clinical/paper.ts';
import { type Database, openDatabase } from '../store/database.ts';
import type { Home } from '../store/home.ts';
import { quoted } from '../support/format.ts';
import { Problem } from '../support/problem.ts';
import type { Segment } from './embedded/segments.ts';
import type { Embedder } from './embedder.ts';
import type { EncoderPair } from './encoders/pair.ts';
import type { SavedSearch } from './pubmed/saved-searches.ts';

const MIGRATIONS = [
  `CREATE TABLE records (
     key INTEGER PRIMARY KEY AUTOINCREMENT,  -- the label in the vector index; new text gets a new key
     id TEXT NOT NULL UNIQUE,
     doi TEXT,
     title_key TEXT,                         -- null where the title cannot identify the paper
     year INTEGER,
     population TEXT NOT NULL,
     retracted INTEGER NOT NULL,
     notice INTEGER NOT NULL,
     authority INTEGER NOT NULL,
     checked_at TEXT,                        -- when PubMed was last asked whether it is retracted
     text_hash TEXT NOT NULL,
     content_hash TEXT NOT NULL
   );
   CREATE INDEX records_by_doi ON records (doi) WHERE doi IS NOT NULL;
   CREATE INDEX records_by_title ON records (title_key) WHERE title_key IS NOT NULL;
   CREATE TABLE papers (key INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE, json TEXT NOT NULL);
   CREATE VIRTUAL TABLE words USING fts5 (
     title, abstract, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
   );
   CREATE TABLE exclusions (id TEXT PRIMARY KEY, reason TEXT NOT NULL, excluded_at TEXT NOT NULL);
   CREATE TABLE retractions (pmid TEXT PRIMARY KEY);  -- from notices, which may arrive before their paper
   CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT NOT NULL);
   CREATE VIEW citable AS
     SELECT * FROM records WHERE NOT retracted AND NOT notice AND id NOT IN (SELECT id FROM exclusions);`,
  // The one vector index becomes the first segment.
  `CREATE INDEX records_by_year ON records (coalesce(year, 0));
   UPDATE state SET json = json_remove(json_set(json, '$.segments', json(iif(json ->> 'dimensions' > 0,
     json_array(json_object('from', 0, 'to', 4095, 'id', json ->> 'indexId')), '[]'))), '$.indexId')
   WHERE name = 'edition';`,
];

/** What the last finished change left. */
export interface Edition {
  /** Of every record, exclusion and the encoder: equal fingerprints give equal evidence. */
  fingerprint: string;
  /** Null for BM25 alone. */
  encoder: EncoderPair | null;
  /** Of the embedded vector index. */
  segments: Segment[];
  /** Its OpenSearch index, if it was published to one. `owner` starts the names of all that this home has made. */
  cluster?: { index: string; owner: string; generation: number };
  dimensions: number;
  /** The records are the demo's notes. */
  samples: boolean;
  publishedAt: string;
}

/** An edition, with the connection that sees it and the vectors of its records. */
export interface Volume {
  corpus: Corpus;
  edition: Edition;
  embedder?: Embedder;
}

interface State {
  edition: Edition;
  /** When the last refresh began. */
  refreshedAt: string;
  /** The searches of the last harvest or refresh. */
  searches: SavedSearch[];
}

export interface StoredPaper {
  key: number;
  id: string;
  paper: Paper;
  authority: number;
  checkedAt: string | null;
}

const SELECT = 'SELECT key, id, authority, checked_at AS checkedAt, json FROM records JOIN papers USING (key)';
type Row = Omit<StoredPaper, 'paper'> & { json: string };
const decode = ({ json, ...row }: Row): StoredPaper => ({ ...row, paper: JSON.parse(json) });

const pathIn = (home: Home) => join(home.corpus, 'corpus.db');

/** One connection to the corpus database, with the ways to read it. */
export class Corpus {
  readonly database: Database;
  private readonly statements = new Map<string, ReturnType<Database['prepare']>>();

  constructor(readonly home: Home) {
    this.database = openDatabase(pathIn(home), MIGRATIONS);
  }

  /** The corpus, if anything was ever published in this home. */
  static ifPublished(home: Home): Corpus | undefined {
    if (!existsSync(pathIn(home))) return undefined;
    const corpus = new Corpus(home);
    if (corpus.state('edition')) return corpus;
    corpus.close();
    return undefined;
  }

  static published(home: Home): Corpus {
    const corpus = Corpus.ifPublished(home);
    if (corpus) return corpus;
    throw noCorpus();
  }

  /** A prepared statement, kept for reuse. */
  sql<Row = unknown>(text: string) {
    if (!this.statements.has(text)) this.statements.set(text, this.database.prepare(text));
    return this.statements.get(text) as Statement<unknown[], Row>;
  }

  state<Name extends keyof State>(name: Name): State[Name] | undefined {
    const json = this.sql<string>('SELECT json FROM state WHERE name = ?').pluck().get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  setState<Name extends keyof State>(name: Name, value: State[Name]): void {
    this.sql('REPLACE INTO state VALUES (?, ?)').run(name, JSON.stringify(value));
  }

  where(condition: string, ...values: unknown[]): StoredPaper[] {
    return this.sql<Row>(`${SELECT} WHERE ${condition}`)
      .all(...values)
      .map(decode);
  }

  byKey(key: number): StoredPaper {
    return this.where('key = ?', key)[0]!;
  }

  textHashOf(key: number): string {
    return this.sql<string>('SELECT text_hash FROM records WHERE key = ?').pluck().get(key)!;
  }

  lastKey(): number {
    return this.sql<number>('SELECT coalesce(max(key), 0) FROM records').pluck().get()!;
  }

  /** By citation id, PMID, PubMed address or DOI. A `doi:` id still finds its paper after that has gained a PMID. */
  find(name: string): StoredPaper | undefined {
    const id = name
      .trim()
      .replace(/^(pmid:?\s*|(?:https?:\/\/)?pubmed\.ncbi\.nlm\.nih\.gov\/)?(\d+)\/?(?:[?#].*)?$/i, 'pmid:$2');
    return this.where('id = ?', id)[0] ?? this.where('doi = ?', doiIn(id) ?? null)[0];
  }

  get(name: string): StoredPaper {
    const found = this.find(name);
    if (found) return found;
    throw new Problem('not_found', `The corpus has no record ${quoted(name)}; ids look like pmid:… or doi:…`);
  }

  *all(): Generator<StoredPaper> {
    for (const row of this.sql<Row>(`${SELECT} ORDER BY key`).iterate()) yield decode(row);
  }

  exclusionOf(id: string): { reason: string; excludedAt: string } | undefined {
    return this.sql<{ reason: string; excludedAt: string }>(
      'SELECT reason, excluded_at AS excludedAt FROM exclusions WHERE id = ?',
    ).get(id);
  }

  close(): void {
    this.database.close();
  }
}

export function noCorpus(): Problem {
  return new Problem(
    'no_corpus',
    'There is no corpus yet; run `anamnesis corpus harvest` or `anamnesis corpus import`',
  );
}

/** Shown wherever records are. */
export function attributionOf({ samples }: Edition): string {
  return samples
    ? 'Sample notes written for the demo: they are not publications, and their years are nominal'
    : NLM_ATTRIBUTION;
}
