import { asId, directionOf, isPlausible, variableNamed } from '../clinical/catalogue.ts';
import type { Driver } from '../clinical/driver.ts';
import type { Era } from '../clinical/era.ts';
import type { Task, Topic } from '../clinical/task.ts';
import { TOPICS } from '../clinical/topics.ts';
import { featuresOf } from '../cohort/columns.ts';
import { attributionOf, noCorpus } from '../corpus/corpus.ts';
import { describeEncoder } from '../corpus/encoders/pair.ts';
import type { Library } from '../corpus/library.ts';
import { type Citation, type CorpusStamp, citationOf } from '../evidence/citation.ts';
import { stemsOf } from '../evidence/passage.ts';
import { ownWords, variablesFor, wordingsOf } from '../evidence/phrases.ts';
import { type Evidence, emptyEraNote, prepareRetrieval, retrieve } from '../evidence/retrieve.ts';
import { located, Problem } from '../support/problem.ts';
import { contentWords } from '../support/words.ts';
import { type EvidenceRequest, numberFor, type SearchRequest } from './requests.ts';
import type { Workspace } from './workspace.ts';

export function stampOf({ edition }: Pick<Library, 'edition'>): CorpusStamp {
  return {
    fingerprint: edition.fingerprint,
    encoder: describeEncoder(edition.encoder),
    attribution: attributionOf(edition),
  };
}

export function withLibrary<T>(workspace: Workspace, reader: (library: Library) => Promise<T>): Promise<T> {
  return workspace.shelf.read((library) => (library ? reader(library) : Promise.reject(noCorpus())));
}

/** Embeds and looks up all that a model's predictions can ask for, so that a request only combines what is ready. */
export async function prepareEvidence(
  library: Library,
  { task, era }: { task: Task; era: Era },
  stop?: AbortSignal,
): Promise<void> {
  const { physiology, treatment } = featuresOf(task);
  const findings = wordingsOf([...new Set([...physiology, ...treatment].map(({ concept }) => concept))]);
  await prepareRetrieval(
    library,
    task.labels.map(({ topic }) => topic),
    findings,
    era,
    stop,
  );
}

/** Evidence for the drivers of someone else's model. */
export function evidenceFor(
  workspace: Workspace,
  request: EvidenceRequest,
): Promise<Evidence & { label: string; era: Era; corpus: CorpusStamp }> {
  const { label, era, k, queryMode } = request;
  const drivers = request.drivers.map((driver, index) => located(`drivers[${index}]`, () => driverOf(driver)));
  const repeated = drivers.findIndex(
    ({ concept }, i) => drivers.findIndex((other) => other.concept === concept) < i,
  );
  if (repeated >= 0)
    throw new Problem(
      'invalid_input',
      `drivers[${repeated}]: this concept is listed twice; add its attributions up`,
    );
  const given = request.context.age ?? undefined;
  const age =
    given === undefined ? undefined : located('context.age', () => numberFor(variableNamed('age'), given));
  return withLibrary(workspace, async (library) => {
    const question = { topic: topicOf(library, label), drivers, columns: drivers, era, age, mode: queryMode, k };
    return { label, era, corpus: stampOf(library), ...(await retrieve(library, question)) };
  });
}

function driverOf({
  concept,
  stream,
  attribution,
  value,
  unit,
  direction,
}: EvidenceRequest['drivers'][number]): Driver {
  const variables = variablesFor(concept);
  const driver = { concept, stream, attribution, direction, name: variables[0]?.name ?? ownWords(concept) };
  if (direction || value === undefined || variables.length === 0) return driver;
  // A concept such as transfusion is a flag or a volume, and the value and its unit tell which.
  const variable =
    variables.find((candidate) => (unit ? candidate.unit === unit : candidate.id === asId(concept))) ??
    variables.find((candidate) => typeof value !== 'number' || isPlausible(candidate, value)) ??
    variables[0]!;
  const number = numberFor(variable, value, unit);
  if (isPlausible(variable, number)) return { ...driver, direction: directionOf(variable, number) };
  throw new Problem(
    'invalid_input',
    `the value is outside the plausible range of ${variable.id}, ${variable.plausible.join(' to ')} ${variable.unit}; ` +
      'give its unit, or a direction instead',
  );
}

/** A label outside the catalogue is searched by its own words: as a phrase, or failing that by its rarest word. */
function topicOf(library: Library, label: string): Topic {
  const known = Object.entries(TOPICS).find(([id]) => id === asId(label))?.[1];
  if (known) return known;
  const words = ownWords(label);
  const papersWith = (text: string) => library.mentions([text]).keys.length;
  const present = contentWords(words).filter((word) => /\p{L}{3}/u.test(word) && papersWith(word) > 0);
  const [rarest = words] = present.sort((a, b) => papersWith(a) - papersWith(b));
  return { anchor: `${words} ICU`, phrase: words, terms: [papersWith(words) > 0 ? words : rarest] };
}

export interface SearchResults {
  results: Citation[];
  corpus: CorpusStamp;
  /** Why there are none. */
  note?: string;
}

/** A librarian's search: any citable record, whatever its population. */
export function search(workspace: Workspace, { q, era, k, method }: SearchRequest): Promise<SearchResults> {
  return withLibrary(workspace, async (library) => {
    const terms = [{ text: q, weight: 1 }];
    // An encoder finds neighbours for any text at all, so at least one word must occur somewhere.
    const isKnown = (await library.search(terms, { era }, 1, 'bm25')).length > 0;
    const hits = isKnown ? await library.search(terms, { era }, k, method) : [];
    const stems = new Map([...stemsOf(q)].map((stem) => [stem, 1]));
    const note = isKnown
      ? undefined
      : ((era && emptyEraNote(library, era)) ?? 'No citable record holds any of these words.');
    return { results: hits.map((hit) => citationOf(hit, stems)), corpus: stampOf(library), note };
  });
}
