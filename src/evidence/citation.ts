import { type Paper, urlOf } from '../clinical/paper.ts';
import type { Hit } from '../corpus/search/query.ts';
import { remember } from '../support/collections.ts';
import { significant } from '../support/format.ts';
import { bestPassage, type Sentences, sentencesOf } from './passage.ts';

/** Which corpus an answer came from. */
export interface CorpusStamp {
  fingerprint: string;
  encoder: string;
  attribution: string;
}

export interface Citation {
  id: string;
  title: string;
  journal?: string;
  year?: number;
  url?: string;
  /** Orders one list, and means nothing across lists or encoders. */
  score: number;
  /** A verbatim sentence of the abstract. */
  passage?: string;
  passageOffsets?: { start: number; end: number };
  studyType?: string;
  /** When PubMed was last asked whether the paper is retracted; null if it never was. */
  retractionCheckedAt: string | null;
  concern?: true;
  /** Supplied by this hospital, and not identified in PubMed. */
  local?: true;
  /** One of the demo's notes: no publication at all. */
  sample?: true;
}

/** Strongest design first: a paper is given the first that it has. */
const STUDY_TYPES: [name: string, pattern: RegExp][] = [
  ['guideline', /guideline|consensus/i],
  ['meta-analysis', /meta-analysis/i],
  ['systematic review', /systematic review/i],
  ['protocol', /protocol/i],
  ['randomized trial', /randomized controlled trial/i],
  ['clinical trial', /clinical trial/i],
  ['observational study', /observational study/i],
  ['review', /review/i],
  ['case report', /case reports/i],
];

export function studyTypeOf({ publicationTypes = [] }: Paper): string | undefined {
  return STUDY_TYPES.find(([, pattern]) => publicationTypes.some((type) => pattern.test(type)))?.[0];
}

const sentences = new WeakMap<Paper, Sentences>();

/** `stems` weighs the words that the passage should hold. */
export function citationOf(
  { id, paper, score, checkedAt }: Pick<Hit, 'id' | 'paper' | 'score' | 'checkedAt'>,
  stems: Map<string, number>,
): Citation {
  const { abstract } = paper;
  const passage = abstract
    ? bestPassage(
        remember(sentences, paper, () => sentencesOf(abstract)),
        stems,
      )
    : undefined;
  return {
    id,
    title: paper.title,
    journal: paper.journal,
    year: paper.year,
    url: urlOf(paper),
    score: significant(score),
    passage: passage?.text,
    passageOffsets: passage && { start: passage.start, end: passage.end },
    studyType: studyTypeOf(paper),
    retractionCheckedAt: checkedAt,
    concern: paper.concern,
    local: id.startsWith('local:') || undefined,
    sample: id.startsWith('sample:') || undefined,
  };
}
