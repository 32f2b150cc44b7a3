import { cpSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startNode } from '../../bench/opensearch.ts';
import { range } from '../../src/support/collections.ts';
import { silent } from '../../src/support/progress.ts';
import { exclude, reindex } from '../../src/workflows/corpus-curation.ts';
import { corpusStatus } from '../../src/workflows/corpus-reports.ts';
import { withLibrary } from '../../src/workflows/evidence.ts';
import { engineContract, foundIn, homeWith, matchesIn, nearestIn, put } from '../support/engine-contract.ts';
import { cli, cliJson, fileWith, scratch, serve } from '../support/harness.ts';
import { inventedPapers } from '../support/invented.ts';

let node;
let homes = 0;
beforeAll(async () => {
  node = await startNode(19_200);
});
afterAll(() => node?.kill());

const settings = (more = {}) => ({ urls: [node.url], index: `test${++homes}`, ...more });
const indexesOf = async ({ index }) => Object.keys(await node.ask(`/${index}-*`));
const documentsOf = async ({ index }) => (await node.ask(`/${index}-*/_count`)).count;
const apples = (...pmids) => pmids.map((pmid) => ({ pmid: String(pmid), title: `Apple ${pmid}`, year: 2010 }));
/** Fails a change once it has loaded so many blocks of records. */
const failingAfter = (blocks) => ({
  progress: {
    ...silent,
    advance() {
      if (--blocks === 0) throw new Error('interrupted');
    },
  },
});

engineContract(settings);

test('a load that was interrupted goes on where it stopped, and a change sends only itself', async () => {
  const search = settings();
  const [workspace, papers] = [homeWith(search), inventedPapers(3500)];
  const sent = async () =>
    (await node.ask(`/${search.index}-*/_stats/indexing`))._all.primaries.indexing.index_total;
  await expect(put(workspace, papers, failingAfter(2))).rejects.toThrow('interrupted');
  expect([await sent(), await corpusStatus(workspace)]).toEqual([1999, { records: 0 }]);
  await put(workspace, papers);
  expect(await sent()).toBe(3500);
  await put(workspace, [{ ...papers[7], title: 'Revised' }]);
  await exclude(workspace, papers[8].pmid, 'off topic');
  expect([await sent(), await documentsOf(search)]).toEqual([3501, 3499]);
});

test('what an interrupted change left in the cluster is never found, though its key is used again', async () => {
  const search = settings();
  const workspace = homeWith(search);
  await put(workspace, apples(1));
  const abandoned = [
    { ...apples(1)[0], year: 2011 },
    { pmid: '2', title: 'Pear', year: 2010 },
  ];
  await expect(put(workspace, abandoned, failingAfter(1))).rejects.toThrow('interrupted');
  await node.ask(`/${search.index}-*/_refresh`);
  expect([await documentsOf(search), await foundIn(workspace, 'apple')]).toEqual([3, ['1']]);
  await put(workspace, apples(3));
  expect(await withLibrary(workspace, (library) => matchesIn(library, 'pear'))).toEqual([]);
  expect([await documentsOf(search), await foundIn(workspace, 'apple')]).toEqual([2, ['1', '3']]);
});

test('a corpus moves to the cluster, through reindexes and back, while every search is answered whole', async () => {
  const [search, workspace] = [settings(), homeWith({})];
  const { root } = workspace.home;
  await put(workspace, inventedPapers(1500));
  const server = await serve(root);
  let isDone = false;
  const searching = (async () => {
    const seen = new Set();
    while (!isDone) seen.add((await server.call('/v1/search?q=fracture&method=bm25&k=200')).body.results?.length);
    return [...seen];
  })();
  for (const [chosen, indexes] of [
    [search, 1],
    [search, 2],
    [{ ...search, shards: 3 }, 2],
    [{}, 2],
  ]) {
    fileWith('anamnesis.json', JSON.stringify({ search: chosen }), root);
    await cliJson(root, ['corpus', 'reindex']);
    expect(await indexesOf(search)).toHaveLength(indexes);
  }
  isDone = true;
  expect(await searching).toEqual([200]);
  await server.stop();
});

test('a copy of a home leaves the original whole, and is told when the cluster has moved on', async () => {
  const search = settings();
  const workspace = homeWith(search);
  await put(workspace, apples(1, 2));
  const [changed, stale] = [scratch(), scratch()].map((folder) => {
    cpSync(workspace.home.root, folder, { recursive: true });
    return homeWith(search, folder);
  });
  await exclude(changed, '1', 'off topic');
  expect([await foundIn(changed, 'apple'), await foundIn(workspace, 'apple')]).toEqual([['2'], ['1', '2']]);
  for (const pmid of ['1', '2']) await exclude(workspace, pmid, 'off topic');
  await expect(foundIn(stale, 'apple')).rejects.toThrow(/another edition.*corpus reindex/);
  await reindex(stale, undefined);
  expect(await foundIn(stale, 'apple')).toEqual(['1', '2']);
});

test('without its cluster or its index, a search says so, nothing changes, and composed evidence goes on', async () => {
  const search = settings();
  const workspace = homeWith(search);
  const { root } = workspace.home;
  await put(workspace, inventedPapers(60));
  const closed = await serve(root);
  await closed.stop();
  const unreachable = { ANAMNESIS_SEARCH_URLS: closed.printed.url };
  const server = await serve(root, 'serve', unreachable);
  expect((await server.call('/v1/search?q=sepsis&method=bm25')).body).toMatchObject({
    status: 503,
    code: 'search_unavailable',
  });
  const question = { label: 'sepsis', era: { from: 2000, to: 2019 }, drivers: [] };
  expect((await server.post('/v1/evidence', question)).body.evidence).toHaveLength(5);
  await server.stop();
  const { stderr } = await cli(root, ['corpus', 'exclude', '900000001', '--reason', 'test'], unreachable);
  expect([stderr, (await corpusStatus(workspace)).citable]).toEqual([expect.stringMatching(/does not answer/), 60]);

  await node.ask(`/${(await indexesOf(search))[0]}`, { method: 'DELETE' });
  expect((await cli(root, ['corpus', 'search', 'sepsis', '--method', 'bm25'])).stderr).toMatch(
    /lost.*corpus reindex/,
  );
  await reindex(workspace, undefined);
  expect(await documentsOf(search)).toBe(60);
});

test('with a copy of each shard no search fails when a node is killed, and without one none is partial', async () => {
  await node.ask('/test*', { method: 'DELETE' });
  const second = await startNode(19_201, 19_200);
  try {
    const urls = [node.url, second.url];
    const [copied, bare] = [homeWith(settings({ urls })), homeWith(settings({ urls, replicas: 0 }))];
    for (const workspace of [copied, bare]) await put(workspace, inventedPapers(500));
    await node.ask('/_cluster/health?wait_for_status=green&wait_for_nodes=2');
    await withLibrary(copied, async (library) => {
      const expected = await nearestIn(library, 'query');
      const callers = range(4).map(async (caller) => {
        for (const turn of range(100)) {
          if (caller === 0 && turn === 20) await second.kill();
          expect(await nearestIn(library, 'query')).toEqual(expected);
        }
      });
      await Promise.all(callers);
    });
    await expect(withLibrary(bare, (library) => nearestIn(library, 'query'))).rejects.toThrow(
      /OpenSearch cluster failed/,
    );
  } finally {
    await second.kill();
  }
});
