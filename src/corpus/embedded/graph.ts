import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import hnswlib from 'hnswlib-node';
import { writeAtomically } from '../../store/files.ts';
import { sha256OfFile } from '../../support/bytes.ts';
import { pacer } from '../../support/pace.ts';
import { Problem } from '../../support/problem.ts';
import type { Progress } from '../../support/progress.ts';
import type { Volume } from '../corpus.ts';
import { IN_YEARS, type Segment } from './segments.ts';

// A graph is only ever a cache of the stored vectors. Its file is named <segment id>.<checksum>.hnsw, because hnswlib
// trusts what it reads and would take the process down with a damaged one.

export type Graph = hnswlib.HierarchicalNSW;

const LINKS = 24;
const CONSTRUCTION_BREADTH = 160;
const SEED = 1;
/** Searches skip the points of removed records; past this share of them it pays to start afresh. */
const MAX_STALE_SHARE = 0.2;

const filesIn = (folder: string) =>
  existsSync(folder) ? readdirSync(folder).filter((n) => n.endsWith('.hnsw')) : [];
const nameFor = async (id: string, path: string) => `${id}.${(await sha256OfFile(path)).slice(0, 16)}.hnsw`;

/** The segment's file, unless it is missing or damaged. */
async function intactFile(folder: string, { id }: Segment): Promise<string | undefined> {
  for (const name of filesIn(folder).filter((file) => file.startsWith(`${id}.`))) {
    // A newer edition may have just removed it.
    if (name === (await nameFor(id, join(folder, name)).catch(() => {}))) return join(folder, name);
  }
  return undefined;
}

export async function readGraph({ corpus, edition }: Volume, segment: Segment): Promise<Graph | undefined> {
  const path = await intactFile(corpus.home.indexes, segment);
  const graph = new hnswlib.HierarchicalNSW('ip', edition.dimensions);
  return path && (await graph.readIndex(path).catch(() => false)) ? graph : undefined;
}

/** A graph of the segment's records, grown from `previous` where that is worth it. Each must have a stored vector. */
export async function buildGraph(
  { corpus, edition, embedder }: Volume,
  { from, to }: Segment,
  progress: Progress,
  previous?: Graph,
): Promise<Graph> {
  const wanted = new Map(
    corpus
      .sql<[number, string]>(`SELECT key, text_hash FROM records WHERE ${IN_YEARS} ORDER BY key`)
      .raw()
      .all({ from, to }),
  );
  const held = previous?.getIdsList() ?? [];
  const reusable = previous && held.filter((key) => !wanted.has(key)).length <= MAX_STALE_SHARE * held.length;
  const graph = reusable ? previous : new hnswlib.HierarchicalNSW('ip', edition.dimensions);
  if (reusable) {
    for (const key of held) wanted.delete(key);
    graph.resizeIndex(Math.max(1, held.length + wanted.size));
  } else {
    graph.initIndex(Math.max(1, wanted.size), LINKS, CONSTRUCTION_BREADTH, SEED);
  }
  if (wanted.size > 0) progress.step(`Indexing vectors${from === to ? ` of ${from}` : ''}`, wanted.size);
  const pause = pacer();
  for (const [key, hash] of wanted) {
    graph.addPoint(Array.from(embedder!.article(hash)), key);
    progress.advance();
    await pause();
  }
  return graph;
}

/** Replaces any other file of the segment. */
export async function saveGraph(folder: string, { id }: Segment, graph: Graph): Promise<void> {
  let saved = '';
  await writeAtomically(folder, async (draft) => {
    await graph.writeIndex(draft);
    // hnswlib says nothing of a write that failed, but does refuse to read a file that is cut off.
    await new hnswlib.HierarchicalNSW('ip', graph.getNumDimensions()).readIndex(draft).catch(() => {
      throw new Problem(
        'storage_full',
        'The vector index was not written whole: the disk may be full; make room and try again',
      );
    });
    saved = await nameFor(id, draft);
    return saved;
  });
  for (const name of filesIn(folder))
    if (name.startsWith(`${id}.`) && name !== saved) rmSync(join(folder, name), { force: true });
}

/** A segment's graph, grown from that of the same years among `earlier` if there is one. */
export async function grownGraph(volume: Volume, segment: Segment, earlier: Segment[], progress: Progress) {
  const previous = earlier.find(({ from, to }) => from === segment.from && to === segment.to);
  return buildGraph(volume, segment, progress, previous && (await readGraph(volume, previous)));
}

/** Gives every segment its file, one at a time. One that is there already is kept, so a killed run goes on from there. */
export async function saveGraphs(volume: Volume, earlier: Segment[], progress: Progress, afresh = false) {
  const folder = volume.corpus.home.indexes;
  for (const segment of volume.edition.segments) {
    const isCurrent = earlier.some(({ id }) => id === segment.id);
    if (!(afresh && isCurrent) && (await intactFile(folder, segment))) continue;
    const graph = await grownGraph(volume, segment, afresh ? [] : earlier, progress);
    await saveGraph(folder, segment, graph);
  }
}

export function removeGraphsExcept(folder: string, kept: Segment[]): void {
  for (const name of filesIn(folder))
    if (!kept.some(({ id }) => name.startsWith(`${id}.`))) rmSync(join(folder, name), { force: true });
}
