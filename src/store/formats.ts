import { z } from 'zod';
import { Problem } from '../support/problem.ts';
import { readJson } from '../support/text-file.ts';

/** Ask before reading anything else of a file: a newer one may be laid out in any way. */
export function refuseNewer(path: string, version: unknown, known: number): void {
  if (Number(version) > known)
    throw new Problem('newer_format', `${path} was written by a newer Anamnesis; upgrade to open it`);
}

/** A JSON file of ours. Its version is checked first, since a newer one may be laid out otherwise. */
export function readVersioned<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  known: number,
): z.output<Schema> {
  refuseNewer(path, readJson(path, z.object({ formatVersion: z.int() })).formatVersion, known);
  return readJson(path, schema);
}
