import { remember } from '../support/collections.ts';
import { contentWords } from '../support/words.ts';

/** Comparing only this much of a word lets "hypotensive" match "hypotension". */
const STEM_LENGTH = 7;
const SENTENCE_END = /(?<=[.?!])(?<!\b(?:vs|al|e\.g|i\.e)\.)\s+(?=\p{Lu})/gu;
const CONCLUSION = /^(conclusions?|interpretation)\b/i;

export interface Passage {
  text: string;
  /** Offsets into the abstract, in UTF-16 code units; `end` is excluded. */
  start: number;
  end: number;
}

export const stemsOf = (text: string) => new Set(contentWords(text).map((word) => word.slice(0, STEM_LENGTH)));

export interface Sentences {
  passages: Passage[];
  /** 0.5 for a conclusion, and otherwise 0. */
  leads: number[];
  /** The sentences that hold each stem. */
  holding: Map<string, number[]>;
}

export function sentencesOf(abstract: string): Sentences {
  let start = 0;
  const passages = [...abstract.matchAll(SENTENCE_END), { index: abstract.length, 0: '' }].map((gap) => {
    const passage = { text: abstract.slice(start, gap.index), start, end: gap.index };
    start = gap.index + gap[0].length;
    return passage;
  });
  const holding = new Map<string, number[]>();
  passages.forEach(({ text }, i) => {
    for (const stem of stemsOf(text)) remember(holding, stem, (): number[] => []).push(i);
  });
  return { passages, holding, leads: passages.map(({ text }) => (CONCLUSION.test(text) ? 0.5 : 0)) };
}

/** The sentence, verbatim, that holds the most weight of the stems. Between equals, a conclusion or the later wins. */
export function bestPassage({ passages, leads, holding }: Sentences, weights: Map<string, number>): Passage {
  const scores = leads.slice();
  weights.forEach((weight, stem) => {
    for (const i of holding.get(stem) ?? []) scores[i]! += weight;
  });
  return passages[scores.lastIndexOf(scores.reduce((a, b) => Math.max(a, b)))]!;
}
