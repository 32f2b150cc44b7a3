import { isBusy } from '../store/faults.ts';
import type { Home } from '../store/home.ts';
import { digestOfLines } from '../support/bytes.ts';
import { messageOf, Problem } from '../support/problem.ts';
import type { Progress } from '../support/progress.ts';
import { Corpus, type Edition, type Volume } from './corpus.ts';
import { type Changes, Editor } from './editor.ts';
import { EmbeddedEngine } from './embedded/engine.ts';
import { segmentsOf } from './embedded/segments.ts';
import { Embedder } from './embedder.ts';
import { describeEncoder, type EncoderPair, encoderNamed, MEDCPT } from './encoders/pair.ts';
import { growable, indexEdition } from './engines.ts';
import { Library } from './library.ts';

export interface Revision {
  home: Home;
  progress: Progress;
  /** As `--encoder` takes it. Defaults to the corpus's own, and for a new corpus to MedCPT. */
  encoder?: string;
  /** Allows another encoder than the corpus has, and builds the index afresh. */
  reindex?: boolean;
  edit(editor: Editor, embedder: Embedder | undefined): void | Promise<void>;
  /** If given, this sees the corpus as it would be, and then nothing is published. */
  preview?(library: Library): Promise<void>;
}

export interface Revised extends Changes {
  /** Texts that had no stored vector. */
  embedded: number;
  records: number;
  encoder: string;
  fingerprint: string;
}

/**
 * The one way to change the corpus. Records, their words and the name of the index change in one transaction, which
 * commits only once that index is ready: whenever this dies, readers see the old edition or the new one, whole.
 */
export async function revise(revision: Revision): Promise<Revised> {
  const { home, progress } = revision;
  const corpus = new Corpus(home);
  let embedder: Embedder | undefined;
  try {
    begin(corpus);
    const before = corpus.state('edition');
    const encoder = chooseEncoder(revision, corpus, before);
    embedder = encoder ? new Embedder(home, encoder, progress) : undefined;
    const editor = new Editor(corpus);
    await revision.edit(editor, embedder);
    editor.dropSamplesIfReal();
    const embedded = (await embedder?.embedRecords(corpus)) ?? 0;
    const edition = editionOf(corpus, embedder);
    const records = corpus.sql<number>('SELECT count(*) FROM records').pluck().get()!;
    const [volume, succession] = [
      { corpus, edition, embedder },
      { before, afresh: revision.reindex },
    ];
    if (revision.preview) {
      corpus.setState('edition', edition);
      await revision.preview(
        new Library(volume, new EmbeddedEngine(volume, progress, growable(edition, succession))),
      );
      corpus.database.exec('ROLLBACK');
    } else {
      const tidy = await indexEdition(volume, succession, progress);
      corpus.setState('edition', edition);
      corpus.database.exec('COMMIT');
      if (tidy) await afterwards(volume, tidy, progress);
    }
    return {
      ...editor.changes,
      embedded,
      records,
      encoder: describeEncoder(encoder),
      fingerprint: edition.fingerprint,
    };
  } finally {
    corpus.close();
    await embedder?.close();
  }
}

/** Tidies under the lock. The edition is already published, so a failure only leaves the work to the next change. */
async function afterwards({ corpus, edition }: Volume, tidy: () => Promise<void>, progress: Progress) {
  try {
    begin(corpus);
    if (corpus.state('edition')!.publishedAt === edition.publishedAt) await tidy();
  } catch (error) {
    progress.note(`Superseded documents stay in the cluster until the next change: ${messageOf(error)}`);
  }
}

function begin(corpus: Corpus): void {
  try {
    corpus.database.pragma('cache_size = -32768');
    corpus.database.exec('BEGIN IMMEDIATE');
  } catch (error) {
    if (!isBusy(error)) throw error;
    throw new Problem('busy', 'Another command is changing this corpus; run this one when it has finished');
  }
}

const isSameEncoder = (a: EncoderPair | null, b: EncoderPair | null) =>
  a?.query === b?.query && a?.article === b?.article;

function chooseEncoder(
  { encoder: name, reindex }: Revision,
  corpus: Corpus,
  before: Edition | undefined,
): EncoderPair | null {
  if (name === undefined) return before ? before.encoder : MEDCPT;
  const encoder = encoderNamed(name);
  // An empty corpus, or the demo's notes, commit nobody to an encoder.
  const isCommitted = before && !before.samples && corpus.sql('SELECT 1 FROM records LIMIT 1').get();
  if (!isCommitted || reindex || isSameEncoder(encoder, before.encoder)) return encoder;
  throw new Problem(
    'encoder_mismatch',
    `This corpus is indexed with ${describeEncoder(before.encoder)}, not ${describeEncoder(encoder)}. Leave out ` +
      '--encoder, or change it for every record with `anamnesis corpus reindex --encoder`',
  );
}

function editionOf(corpus: Corpus, embedder: Embedder | undefined): Edition {
  const encoder = embedder?.pair ?? null;
  const lines = (query: string) => corpus.sql<string>(query).pluck();
  const anyText = lines('SELECT text_hash FROM records LIMIT 1').get();
  const dimensions = (anyText && embedder?.article(anyText).length) || 0;
  return {
    fingerprint: digestOfLines(
      JSON.stringify(encoder),
      lines('SELECT content_hash FROM records ORDER BY id').iterate(),
      lines('SELECT id FROM exclusions ORDER BY id').iterate(),
    ),
    encoder,
    dimensions,
    segments: encoder && dimensions > 0 ? segmentsOf(corpus, encoder) : [],
    samples: corpus.sql("SELECT 1 FROM records WHERE id GLOB 'sample:*'").get() !== undefined,
    publishedAt: new Date().toISOString(),
  };
}
