import type { Home } from '../store/home.ts';
import { messageOf } from '../support/problem.ts';
import type { Progress } from '../support/progress.ts';
import { Corpus } from './corpus.ts';
import { Library } from './library.ts';

interface Loan {
  library: Library;
  readers: number;
  /** Stops its preparation. */
  retire: AbortController;
}

export type Preparation = (library: Library, retired: AbortSignal) => Promise<void>;

/** Lends out the newest finished edition of the corpus. One that is replaced closes when its last reader is done. */
export class Shelf {
  /** A connection outside any transaction, which sees each new edition. */
  private lookout?: Corpus;
  private current?: Loan;
  private loading?: Promise<void>;
  /** Settles once the editions so far are prepared. */
  prepared: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly home: Home,
    private readonly progress: Progress,
    /** Works ahead on each edition while it is already being read. It must not fail. */
    private readonly prepare: Preparation = async () => {},
  ) {}

  /** Readers wait for a new edition to open: the old one may hold a paper that has just been retracted. */
  async read<T>(reader: (library: Library | undefined) => Promise<T>): Promise<T> {
    while (this.isStale()) {
      this.loading ??= this.load().finally(() => {
        this.loading = undefined;
      });
      await this.loading;
    }
    return this.current ? this.lend(this.current, reader) : reader(undefined);
  }

  /** Loads a new edition ahead of the next reader. */
  async keepFresh(): Promise<void> {
    await this.read(async () => {}).catch((error) =>
      this.progress.note(`The corpus did not load: ${messageOf(error)}`),
    );
  }

  async close(): Promise<void> {
    await this.loading?.catch(() => {});
    this.lookout?.close();
    await this.replace(undefined);
    await this.prepared;
    this.lookout = undefined;
  }

  private isStale(): boolean {
    this.lookout ??= Corpus.ifPublished(this.home);
    return this.lookout?.state('edition')?.publishedAt !== this.current?.library.edition.publishedAt;
  }

  private async load(): Promise<void> {
    const library = await Library.open(Corpus.published(this.home), this.progress);
    // The shelf itself counts as a reader of the current edition.
    const loan = { library, readers: 1, retire: new AbortController() };
    this.prepared = this.lend(loan, async () => {
      await this.prepared;
      await this.prepare(library, loan.retire.signal);
    });
    await this.replace(loan);
  }

  private async replace(next: Loan | undefined): Promise<void> {
    const replaced = this.current;
    this.current = next;
    replaced?.retire.abort();
    if (replaced) await this.release(replaced);
  }

  private async lend<T>(loan: Loan, reader: (library: Library) => Promise<T>): Promise<T> {
    loan.readers++;
    try {
      return await reader(loan.library);
    } finally {
      await this.release(loan);
    }
  }

  private async release(loan: Loan): Promise<void> {
    if (--loan.readers === 0) await loan.library.close();
  }
}
