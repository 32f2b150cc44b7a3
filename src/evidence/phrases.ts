import { LRUCache } from 'lru-cache';
import { asId, findVariable, testedBy, variablesOf } from '../clinical/catalogue.ts';
import type { Driver } from '../clinical/driver.ts';
import type { Direction, Variable } from '../clinical/variable.ts';
import { remember } from '../support/collections.ts';

/** How a finding or a label is searched for. */
export interface Wording {
  /** What is embedded. */
  phrase: string;
  /** A paper that holds one of these speaks of it. */
  terms: string[];
}

export const ownWords = (name: string) => name.replace(/[_\s]+/g, ' ').trim();

/** The catalogue's variables for a concept or a variable id, the concept's own first. */
export function variablesFor(name: string): readonly Variable[] {
  const variable = findVariable(name);
  return variable && !variable.sameAs && !variable.partOf
    ? [variable]
    : variablesOf(variable?.sameAs ?? variable?.partOf ?? asId(name));
}

/** The same object each time, so that what is derived from a wording can be kept under it. */
const wordings = new LRUCache<string, { wording?: Wording }>({ max: 5000 });

/** The words for a driver, or nothing where there is no finding to look up, such as a treatment that was not given. */
export function wordingOf({ concept, direction }: Pick<Driver, 'concept' | 'direction'>): Wording | undefined {
  return remember(wordings, `${direction} ${concept}`, () => ({ wording: worded(concept, direction) })).wording;
}

function worded(concept: string, direction: Direction | undefined): Wording | undefined {
  const tested = testedBy(concept);
  if (tested)
    return direction === 'high'
      ? { phrase: `${tested.name} monitoring`, terms: withSpellings([tested.name, ...(tested.synonyms ?? [])]) }
      : undefined;

  const variables = variablesFor(concept);
  const [variable] = variables;
  if (!variable) {
    const words = ownWords(concept);
    return { phrase: direction && direction !== 'normal' ? `${direction} ${words}` : words, terms: [words] };
  }
  const isPhysiology = variable.stream === 'physiology';
  // A treatment named without a value was given.
  const sense = direction ?? (isPhysiology ? 'normal' : 'high');
  const phrase =
    variables.map(({ phrases }) => phrases?.[sense]).find(Boolean) ?? (isPhysiology ? variable.name : undefined);
  if (!phrase) return undefined;
  const names = [...(isPhysiology ? [variable.name] : []), ...variables.flatMap(({ synonyms = [] }) => synonyms)];
  // A reading that is normal now has no direction, so papers on either extreme speak of it too.
  const states = sense === 'normal' ? Object.values(variable.phrases ?? {}) : [];
  return { phrase, terms: withSpellings([...[phrase, ...states].flatMap((text) => text.split(', ')), ...names]) };
}

/** The index's stemmer takes "hypoxaemia" and "hypoxemia" for different words. */
function withSpellings(terms: string[]): string[] {
  const british = (term: string) =>
    term
      .replace(/emi(?=[ac]\b)/g, 'aemi')
      .replace(/pnea\b/g, 'pnoea')
      .replace(/\bhem(?=[ao])/g, 'haem');
  return [...new Set([...terms, ...terms.map(british)])];
}

const DIRECTIONS: Direction[] = ['high', 'low', 'normal'];

/** Every way in which these concepts can be searched for, so that all can be readied ahead of any request. */
export function wordingsOf(concepts: string[]): Wording[] {
  return concepts.flatMap((concept) => DIRECTIONS.flatMap((direction) => wordingOf({ concept, direction }) ?? []));
}
