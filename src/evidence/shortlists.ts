import { LRUCache } from 'lru-cache';
import type { Topic } from '../clinical/task.ts';
import type { Library } from '../corpus/library.ts';
import type { Scope } from '../corpus/search/query.ts';
import { placeIn, remember } from '../support/collections.ts';
import { studyTypeOf } from './citation.ts';
import type { Wording } from './phrases.ts';
import { Relevance, type Role } from './relevance.ts';
import { type Title, titleOf } from './titles.ts';

/** In hybrid mode this many records, the best by their words, have their vectors read. */
const RESCORED = 200;
/** A little over the most citations that a request may ask for. */
const SHORTLISTED = 60;
/** A record that calls the label by its own name this often gets half of the credit for doing so. */
const HALF_NAMED = 2;

/** What ranking knows of a record under one label. Its headings are not among it. */
export interface Candidate {
  key: number;
  /** Counts the candidates of one scope and label from 0, so that what is worked out for them fits in an array. */
  place: number;
  /** The chance that it is about the label. */
  onLabel: number;
  /** From 0 to 1: how much it uses the label's own names, as a paper on vasopressors does and one on dopamine may not. */
  named: number;
  studyType?: string;
  year: number;
  title: Title;
}

export interface Shortlist {
  candidates: Candidate[];
  /** Of any record to the finding. */
  relevance: Pick<Relevance, 'of'>;
  /** Of all the records that name the label, the part that name the finding too. */
  familiarity: number;
}

/** What has been shortlisted for one scope and label. */
interface Subject {
  lists: WeakMap<Wording, Shortlist>;
  candidates: Map<number, Candidate>;
}

/** Stands for no finding. */
const LABEL_ALONE: Wording = { phrase: '', terms: [] };

/**
 * The best records on a label, and on a label and a finding together. Findings come from a small catalogue, so each
 * list is made once for an edition, and a request's work does not grow with the corpus.
 */
export class Shortlists {
  private static readonly made = {
    words: new WeakMap<Library, Shortlists>(),
    hybrid: new WeakMap<Library, Shortlists>(),
  };
  private readonly relevances = new LRUCache<string, Relevance>({ max: 1000 });
  private readonly subjects = new LRUCache<string, Subject>({ max: 64 });
  private readonly records = new LRUCache<number, Omit<Candidate, 'place' | 'onLabel' | 'named'>>({ max: 50_000 });

  private constructor(
    private readonly library: Library,
    private readonly isHybrid: boolean,
  ) {}

  static of(library: Library, isHybrid = false): Shortlists {
    return remember(
      Shortlists.made[isHybrid ? 'hybrid' : 'words'],
      library,
      () => new Shortlists(library, isHybrid),
    );
  }

  /** For each finding, or for none, the records of the scope that are most surely about it and the label. */
  async on(scope: Scope, topic: Topic, wordings: (Wording | undefined)[]): Promise<Shortlist[]> {
    const { lists, candidates } = remember(this.subjects, JSON.stringify([scope, topic]), () => ({
      lists: new WeakMap(),
      candidates: new Map(),
    }));
    for (const wording of wordings) {
      if (!lists.has(wording ?? LABEL_ALONE))
        lists.set(wording ?? LABEL_ALONE, await this.make(scope, topic, wording, candidates));
    }
    return wordings.map((wording) => lists.get(wording ?? LABEL_ALONE)!);
  }

  private async make(
    scope: Scope,
    topic: Topic,
    wording: Wording | undefined,
    known: Subject['candidates'],
  ): Promise<Shortlist> {
    const label = await this.relevance('label', topic);
    const finding = wording && (await this.relevance('finding', wording));
    const both = finding?.keys.filter((key) => placeIn(label.keys, key) >= 0) ?? label.keys;
    const selection = this.library.selection(scope);
    const best = (keys: ArrayLike<number>, count: number, by: 'byWords' | 'of') =>
      Array.from(keys, (key) => ({ key, score: label[by](key) * (finding?.[by](key) ?? 1) }))
        .sort((a, b) => b.score - a.score)
        .slice(0, count)
        .map(({ key }) => key);
    const keys = best(
      best(
        both.filter((key) => selection.has(key)),
        RESCORED,
        'byWords',
      ),
      SHORTLISTED,
      'of',
    );
    const candidateOf = (key: number): Candidate => {
      const { studyType, year, title } = this.record(key);
      return {
        key,
        place: known.size,
        onLabel: label.of(key),
        named: this.naming(topic, key),
        studyType,
        year,
        title,
      };
    };
    return {
      candidates: keys.map((key) => remember(known, key, () => candidateOf(key))),
      relevance: finding ?? label,
      familiarity: both.length / (label.keys.length || 1),
    };
  }

  private async relevance(role: Role, { phrase, terms }: Wording): Promise<Relevance> {
    const name = JSON.stringify([role, phrase, terms]);
    const known = this.relevances.get(name);
    if (known) return known;
    const mentions = this.library.mentions(terms);
    const similarity = this.isHybrid ? await this.library.similarityTo(phrase, mentions.keys) : undefined;
    return remember(this.relevances, name, () => new Relevance(role, mentions, similarity));
  }

  private naming({ names }: Topic, key: number): number {
    if (!names) return 1;
    const { keys, counts, inTitle } = this.library.mentions(names);
    const place = placeIn(keys, key);
    const count = place < 0 ? 0 : counts[place]! + inTitle[place]!;
    return count / (count + HALF_NAMED);
  }

  private record(key: number) {
    return remember(this.records, key, () => {
      const { paper } = this.library.paper(key);
      return { key, studyType: studyTypeOf(paper), year: paper.year!, title: titleOf(paper.title) };
    });
  }
}
