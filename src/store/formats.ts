import { Problem } from '../support/problem.ts';

/** Ask before reading anything else of a file: a newer one may be laid out in any way. */
export function refuseNewer(path: string, version: unknown, known: number): void {
  if (Number(version) > known)
    throw new Problem('newer_format', `${path} was written by a newer Anamnesis; upgrade to open it`);
}
