import { basename, dirname, join } from 'node:path';
import { JSONParser } from '@streamparser/json';
import { z } from 'zod';
import { type Heading, yearIn } from '../../clinical/paper.ts';
import { groupBy } from '../../support/collections.ts';
import { shortened } from '../../support/limits.ts';
import { messageOf, Problem } from '../../support/problem.ts';
import { readJson, streamText } from '../../support/text-file.ts';
import { cutOff, type Entry, entryOf } from './entry.ts';
import { NpyMatrix } from './npy.ts';

/** The three files of one of NCBI's precomputed MedCPT chunks. */
export interface Chunk {
  vectors: string;
  pmids: string;
  content: string;
}

/** The chunk that a file belongs to, if it is named as NCBI names them. */
export function chunkOf(path: string): Chunk | undefined {
  const number = /^(?:embeds|pmids|pubmed)_chunk_(\d+)\.(?:npy|json)$/.exec(basename(path))?.[1];
  if (number === undefined) return undefined;
  const sibling = (kind: string, ending: string) => join(dirname(path), `${kind}_chunk_${number}.${ending}`);
  return { vectors: sibling('embeds', 'npy'), pmids: sibling('pmids', 'json'), content: sibling('pubmed', 'json') };
}

/** An article here has no authors or references, and the parser needs far more memory than the text has. */
const MAX_ARTICLE_CHARACTERS = 1 << 20;

const field = z.string().nullish();
const articleSchema = z.object({ d: z.union([field, z.number()]), t: field, a: field, m: field });

/** Streams a chunk's articles. A vector is read from disk only if `onEntry` asks for it. */
export async function readChunk(
  chunk: Chunk,
  onEntry: (entry: Entry, vector: () => Float32Array) => void,
  onRead?: (bytes: number) => void,
): Promise<void> {
  const pmids = readJson(chunk.pmids, z.array(z.union([z.string(), z.number()])));
  const rowOf = new Map(pmids.map((pmid, row) => [String(pmid), row]));
  const matrix = new NpyMatrix(chunk.vectors);
  try {
    if (matrix.rows !== pmids.length) {
      const sizes = `${matrix.rows} vectors, but ${basename(chunk.pmids)} lists ${pmids.length} ids`;
      throw new Problem('malformed_file', `${chunk.vectors} has ${sizes}; the files are not of one chunk`);
    }
    for await (const [pmid, value] of members(chunk.content, onRead)) {
      const [position, row] = [`PMID ${shortened(pmid)}`, rowOf.get(pmid)];
      const { data: article } = articleSchema.safeParse(value);
      const reason = article ? 'it has no vector' : 'it is not an article';
      const entry: Entry =
        article && row !== undefined
          ? entryOf(paperOf(pmid, article), position)
          : { kind: 'malformed', position, reason };
      onEntry(entry, () => matrix.row(row!));
    }
  } finally {
    matrix.close();
  }
}

function paperOf(pmid: string, { d, t, a, m }: z.infer<typeof articleSchema>) {
  return { pmid, title: t?.trim() ?? '', abstract: a?.trim(), year: yearIn(String(d)), mesh: headingsOf(m ?? '') };
}

/** `name!qualifier*|name`, with an entry for each qualifier and a star for a major topic. */
function headingsOf(text: string): Heading[] {
  const entries = groupBy(text.split('|'), (entry) => entry.split('!')[0]!.replaceAll('*', '').trim());
  return [...entries].flatMap(([name, forms]) =>
    name ? { name, major: forms.some((form) => form.includes('*')) } : [],
  );
}

/** The members of a JSON object too large to hold as one string. */
async function* members(path: string, onRead?: (bytes: number) => void): AsyncGenerator<[string, unknown]> {
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false });
  const found: [string, unknown][] = [];
  parser.onValue = ({ key, value }) => void found.push([String(key), value]);
  let sinceMember = 0;
  for await (const text of streamText(path, onRead)) {
    try {
      if (text.trim() !== '' || !parser.isEnded) parser.write(text);
    } catch (error) {
      throw new Problem(
        'malformed_file',
        `${path} is not valid JSON (${shortened(messageOf(error))}); download it again`,
      );
    }
    sinceMember = found.length > 0 ? 0 : sinceMember + text.length;
    if (sinceMember > MAX_ARTICLE_CHARACTERS)
      throw new Problem('too_large', `${path}: an article is over the limit of ${MAX_ARTICLE_CHARACTERS >> 20} MB`);
    yield* found.splice(0);
  }
  if (!parser.isEnded) throw cutOff('before its JSON ends').at(path);
}
