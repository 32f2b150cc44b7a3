import { readSettings } from '../store/settings.ts';
import type { Progress } from '../support/progress.ts';
import type { Edition, Volume } from './corpus.ts';
import { EmbeddedEngine } from './embedded/engine.ts';
import { removeGraphsExcept, saveGraphs } from './embedded/graph.ts';
import type { Engine } from './search/engine.ts';

// Which engine an edition is given to, and which one reads it. The cluster's client is imported only where it is used.

export interface Succession {
  before?: Edition;
  /** Builds the index anew, where it would otherwise be grown. */
  afresh?: boolean;
}

/** The segments of the last edition that the next one's graphs may be grown from. */
export function growable(edition: Edition, { before }: Succession) {
  return before?.encoder?.article === edition.encoder?.article ? (before?.segments ?? []) : [];
}

/**
 * Readies the index of an edition that is about to be published, and leaves that of the current one whole. It may
 * return work that has to wait until after the commit.
 */
export async function indexEdition(volume: Volume, succession: Succession, progress: Progress) {
  const [{ corpus, edition }, { before, afresh }] = [volume, succession];
  const { search } = readSettings(corpus.home);
  const keepGraphs = (...of: (Edition | undefined)[]) =>
    removeGraphsExcept(
      corpus.home.indexes,
      of.flatMap((own) => (own && !own.cluster ? own.segments : [])),
    );
  if (search.urls.length === 0) {
    await saveGraphs(volume, growable(edition, succession), progress, afresh);
    keepGraphs(edition, before);
    return undefined;
  }
  const { Loader, placementFor } = await import('./cluster/loader.ts');
  edition.cluster = placementFor(volume, search, succession);
  const loader = new Loader(volume, search, before, progress);
  await loader.load();
  keepGraphs(before);
  return () => loader.tidy();
}

/** An edition stays with the engine that it was published to, as long as the settings can reach that. */
export async function engineFor(volume: Volume, progress: Progress): Promise<Engine> {
  const search = volume.edition.cluster && readSettings(volume.corpus.home).search;
  if (!search?.urls.length) return new EmbeddedEngine(volume, progress);
  return new (await import('./cluster/engine.ts')).ClusterEngine(volume, search);
}
