import type { Paper } from '../../clinical/paper.ts';
import { Problem } from '../../support/problem.ts';

/** One thing that a file says. */
export type Entry =
  | { kind: 'paper'; paper: Paper }
  | { kind: 'deleted'; pmid: string }
  /** An id without its record, to be fetched from PubMed. */
  | { kind: 'wanted'; pmid: string }
  | { kind: 'malformed'; position: string; reason: string };

export type Reader = (text: AsyncIterable<string>) => AsyncIterable<Entry>;

/** Lines, or XML elements and attributes: enough for 50,000 authors with their affiliations. */
export const MAX_RECORD_PARTS = 500_000;

export const PMID = /^[1-9]\d{0,8}$/;
export const PUBMED_LINK = /(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov\/pubmed)\/(\d+)/;

/** The entry for a record that a reader has put together, which may yet lack what a record needs. */
export function entryOf(paper: Paper, position: string): Entry {
  const malformed = (reason: string): Entry => ({ kind: 'malformed', position, reason });
  if (paper.pmid !== undefined && !PMID.test(paper.pmid)) return malformed('its PMID is not a number');
  if (!paper.title && !paper.abstract && !paper.pmid) return malformed('it has no title, abstract or PMID');
  return { kind: 'paper', paper };
}

export function cutOff(where: string): Problem {
  return new Problem('malformed_file', `the file is cut off ${where}; download or export it again`);
}
