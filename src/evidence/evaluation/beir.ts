import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { quoted } from '../../support/format.ts';
import { located, Problem } from '../../support/problem.ts';
import { filledLinesOf, statOf } from '../../support/text-file.ts';
import { parseJson, validate } from '../../support/validate.ts';

// A BEIR folder holds corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv. Here each may also be gzipped.

const entrySchema = z.object({
  _id: z.union([z.string().regex(/^\S+$/), z.int().transform(String)], 'give an id without spaces'),
  title: z.string().trim().nullish(),
  text: z.string().trim(),
});
export type BeirEntry = z.output<typeof entrySchema>;

export function beirFiles(folder: string, split: string): Record<'corpus' | 'queries' | 'qrels', string> {
  statOf(folder);
  const find = (name: string, mend: () => string) => {
    const path = [name, `${name}.gz`].map((file) => join(folder, file)).find(existsSync);
    if (path) return path;
    throw new Problem('not_found', `${folder} has no ${name}; ${mend()}`);
  };
  const layout = () => 'a BEIR folder holds corpus.jsonl, queries.jsonl and qrels/';
  const splits = () =>
    existsSync(join(folder, 'qrels'))
      ? `its qrels/ holds ${readdirSync(join(folder, 'qrels')).join(', ')}`
      : layout();
  return {
    corpus: find('corpus.jsonl', layout),
    queries: find('queries.jsonl', layout),
    qrels: find(join('qrels', `${split}.tsv`), splits),
  };
}

/** The documents or the queries. */
export async function* readBeirEntries(path: string): AsyncGenerator<BeirEntry> {
  const seen = new Set<string>();
  for await (const { text, number } of filledLinesOf(path)) {
    yield located(`${path}: line ${number}`, () => {
      const entry = validate(entrySchema, parseJson(text), 'malformed_file');
      if (seen.has(entry._id)) throw new Problem('malformed_file', `the id ${quoted(entry._id)} is used twice`);
      seen.add(entry._id);
      return entry;
    });
  }
  if (seen.size === 0) throw new Problem('malformed_file', `${path} is empty`);
}

export const formatBeirEntry = (entry: BeirEntry) => `${JSON.stringify(entry)}\n`;
