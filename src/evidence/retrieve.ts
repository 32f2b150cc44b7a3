import { type Driver, STREAMS } from '../clinical/driver.ts';
import { type Era, formatEra, LAST_YEAR } from '../clinical/era.ts';
import type { Topic } from '../clinical/task.ts';
import type { Stream } from '../clinical/variable.ts';
import type { Library } from '../corpus/library.ts';
import type { Scope, Scored } from '../corpus/search/query.ts';
import type { ColumnDriver } from '../explain/drivers.ts';
import { placeIn, remember } from '../support/collections.ts';
import { significant } from '../support/format.ts';
import { pacer } from '../support/pace.ts';
import { type Choice, choose, RANKING, type Ranking } from './choose.ts';
import { type Citation, citationOf } from './citation.ts';
import { stemsOf } from './passage.ts';
import type { Wording } from './phrases.ts';
import { type Candidate, Shortlists } from './shortlists.ts';
import {
  composedQueries,
  literalQueries,
  type QueryMode,
  type Sought,
  type SubQuery,
  soughtIn,
} from './sub-queries.ts';

/** What evidence is wanted on. */
export interface Question {
  topic: Topic;
  drivers: Driver[];
  columns: ColumnDriver[];
  era: Era;
  /** In years. A patient of unknown age is taken for an adult. */
  age?: number;
  mode: QueryMode;
  k: number;
  /** Of those of its literal sub-queries that have been embedded already. */
  vectors?: Map<string, Float32Array>;
}

export interface DriverCitation extends Citation {
  /** That of the driver, or of the literal sub-query, which did most to fetch it. */
  stream: Stream;
  /** Those of the patient's drivers that the paper speaks of, the one that did most to fetch it first. */
  drivers: string[];
  /** The score, split exactly between the label's anchor and the drivers that the paper speaks of. */
  contributions?: { anchor: number; drivers: Record<string, number> };
}

export interface Evidence {
  evidence: DriverCitation[];
  /** From after the era, which would otherwise hide later guidance. */
  newer: DriverCitation[];
  /** Why `evidence` is short or empty. */
  evidenceNote?: string;
}

/** A place in a list, with how it was won. */
interface Ranked extends Scored {
  stream: Stream;
  split?: { anchor: number; drivers: [concept: string, part: number][] };
}

/** Brings a label's guidelines among the candidates, whatever the patient's drivers. */
const GUIDANCE: Wording = {
  phrase: 'clinical practice guideline',
  terms: ['guideline', 'consensus', 'recommendations'],
};
/** A guideline on something else that names the label in passing does not go first. */
const isGuidelineOnLabel = ({ studyType, onLabel }: Candidate) => studyType === 'guideline' && onLabel >= 0.5;

const yearsAfter = ({ to }: Era): Era => ({ from: to + 1, to: LAST_YEAR });

export function subQueriesOf({ mode, topic, drivers, columns }: Question): SubQuery[] {
  return mode === 'literal' ? literalQueries(topic, columns) : composedQueries(topic, drivers);
}

/** The records that may be cited for a patient, in either mode. */
export function scopeOf({ era, age }: Pick<Question, 'era' | 'age'>): Scope {
  return { era, patient: age !== undefined && age < 18 ? 'child' : 'adult' };
}

/** The best `k` records for the drivers of some streams. */
async function rank(
  library: Library,
  question: Question,
  streams: readonly Stream[],
  { ranking = RANKING, guidelinesFirst = false } = {},
): Promise<Ranked[]> {
  if (question.mode === 'literal') return nearestToLiteral(library, question, streams);
  const [shortlists, scope] = [Shortlists.of(library, question.mode === 'hybrid'), scopeOf(question)];
  const sought = soughtIn(question.drivers, streams);
  if (sought.length === 0 && !streams.includes('physiology')) return [];

  const general = guidelinesFirst ? [undefined, GUIDANCE] : [undefined];
  const lists = await shortlists.on(scope, question.topic, [...general, ...sought.map(({ wording }) => wording)]);
  const wanted = sought.map(({ share }, i) => ({ share, shortlist: lists[general.length + i]! }));
  const goesFirst = guidelinesFirst ? isGuidelineOnLabel : undefined;
  return choose(lists.slice(0, general.length), wanted, question.k, ranking, goesFirst).map((choice) =>
    explained(choice, sought),
  );
}

function explained({ key, score, anchor, parts }: Choice, sought: Sought[]): Ranked {
  const spoken = sought
    .map(({ concept, stream }, i) => ({ concept, stream, part: parts[i]! }))
    .filter(({ part }) => part > 0)
    .sort((a, b) => b.part - a.part);
  const drivers = spoken.map(({ concept, part }): [string, number] => [concept, part]);
  return { key, score, stream: spoken[0]?.stream ?? 'physiology', split: { anchor, drivers } };
}

/** The paper's baseline: each sub-query's nearest neighbours, however far, merged on the higher score. */
async function nearestToLiteral(
  library: Library,
  question: Question,
  streams: readonly Stream[],
): Promise<Ranked[]> {
  const found: Ranked[] = [];
  for (const { stream, terms } of subQueriesOf(question).filter((query) => streams.includes(query.stream))) {
    const embedded = terms.map((term) => ({ ...term, vector: question.vectors?.get(term.text) }));
    const hits = await library.search(embedded, scopeOf(question), question.k, library.embedder ? 'dense' : 'bm25');
    found.push(...hits.map(({ key, score }) => ({ key, score, stream })));
  }
  found.sort((a, b) => b.score - a.score);
  return found.filter((hit, i) => found.findIndex(({ key }) => key === hit.key) === i).slice(0, question.k);
}

/** The ids that each stream's sub-query fetches from the question's era, and those that are served, best first. */
export async function rankedIds(
  library: Library,
  question: Question,
  ranking: Ranking = RANKING,
): Promise<Record<Stream | 'merged', string[]>> {
  const idsFor = async (streams: readonly Stream[]) =>
    (await rank(library, question, streams, { ranking })).map(({ key }) => library.paper(key).id);
  return {
    physiology: await idsFor(['physiology']),
    treatment: await idsFor(['treatment']),
    merged: await idsFor(STREAMS),
  };
}

/** Each question's evidence. Their literal sub-queries pass through the encoder together. */
export async function retrieveAll(library: Library, questions: Question[]): Promise<Evidence[]> {
  const terms = questions.flatMap((own) =>
    own.mode === 'literal' ? subQueriesOf(own).flatMap(({ terms }) => terms) : [],
  );
  const vectors = terms.length > 0 ? await library.embedder?.together(terms.map(({ text }) => text)) : undefined;
  const all: Evidence[] = [];
  for (const question of questions) all.push(await retrieve(library, { ...question, vectors }));
  return all;
}

export async function retrieve(library: Library, question: Question): Promise<Evidence> {
  const cite = citer(library, question);
  const evidence = (await rank(library, question, STREAMS)).map(cite);
  const later = { ...question, era: yearsAfter(question.era) };
  const newer = (await rank(library, later, STREAMS, { guidelinesFirst: true })).map(cite);
  return {
    evidence,
    newer,
    evidenceNote: evidence.length < question.k ? shortfall(library, question, evidence.length) : undefined,
  };
}

/** Does ahead of time all that composed questions on adults will need, and embeds the phrases of hybrid ones. */
export async function prepareRetrieval(
  library: Library,
  topics: Topic[],
  findings: Wording[],
  era: Era,
  stop?: AbortSignal,
): Promise<void> {
  const pause = pacer();
  const wordings = [...findings, GUIDANCE];
  for (const wording of [undefined, ...wordings]) {
    for (const topic of topics) {
      for (const years of [era, yearsAfter(era)]) {
        await pause();
        if (stop?.aborted) return;
        await Shortlists.of(library).on(scopeOf({ era: years }), topic, [wording]);
      }
    }
  }
  await library.embedder?.storePhrases([...new Set([...topics, ...wordings].map(({ phrase }) => phrase))]);
}

const wordingStems = new WeakMap<Wording, string[]>();

function citer(library: Library, { topic, drivers }: Question): (ranked: Ranked) => DriverCitation {
  const stemsIn = (wording: Wording) =>
    remember(wordingStems, wording, () => [...stemsOf(wording.terms.join(' '))]);
  const sought = soughtIn(drivers, STREAMS).map(({ concept, wording }) => ({
    concept,
    stems: stemsIn(wording),
    keys: library.mentions(wording.terms).keys,
  }));
  const labelStems = stemsIn(topic);
  return ({ key, score, stream, split }) => {
    const spoken = sought.filter(({ keys }) => placeIn(keys, key) >= 0);
    const stems = new Map<string, number>();
    for (const stem of labelStems) stems.set(stem, 1);
    for (const driver of spoken) for (const stem of driver.stems) stems.set(stem, 2);
    const { id, paper, checkedAt } = library.paper(key);
    return Object.assign(citationOf({ id, paper, checkedAt, score }, stems), {
      stream,
      drivers: split?.drivers.map(([concept]) => concept) ?? spoken.map(({ concept }) => concept),
      contributions: split && {
        anchor: significant(split.anchor),
        drivers: Object.fromEntries(split.drivers.map(([concept, part]) => [concept, significant(part)])),
      },
    });
  };
}

function shortfall(library: Library, { era }: Question, found: number): string {
  return (
    emptyEraNote(library, era) ??
    `${found === 0 ? 'No' : 'No further'} citable record of ${formatEra(era)} is about this label and this kind of patient.`
  );
}

/** Says so if the corpus has nothing at all from an era, and what to do about it. */
export function emptyEraNote(library: Library, era: Era): string | undefined {
  if (library.selection({ era }).count > 0) return undefined;
  const years = library.years();
  const holdings = years ? `; it spans ${formatEra(years)}` : '';
  return `era: the corpus has no citable record from ${formatEra(era)}${holdings}. Choose other years, or add records from these.`;
}
