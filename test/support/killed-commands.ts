import { expect } from 'vitest';
import { pubmedDate } from '../../src/corpus/pubmed/listing.ts';
import { cliJson, fileWith, jsonLines, scratch } from './harness.ts';
import { ACCEPT_ALL, inventedWard } from './homes.ts';
import { inventedPapers } from './invented.ts';
import { pubmedStandIn } from './pubmed-stand-in.ts';
import { tinyBert } from './tiny-bert.ts';

const TRAIN = ['train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '2'];
const SEARCHED = 'Harvested';
let turn = 0;

/** New papers, which PubMed knows too, so that a refresh does not take them for deleted. */
function publish(pubmed, count, prefix) {
  const papers = inventedPapers(count, 900_000_001 + pubmed.records.size).map((paper) => ({
    ...paper,
    title: `${prefix} ${paper.pmid}: ${paper.title}`,
  }));
  for (const paper of papers)
    pubmed.records.set(paper.pmid, { ...paper, pdat: `${paper.year}/01/01`, mdat: '2001/01/01' });
  return papers;
}

const importOf = (papers) => ['corpus', 'import', fileWith('papers.jsonl', jsonLines(papers))];
const titlesOf = (papers) => Object.fromEntries(papers.map(({ pmid, title }) => [pmid, title]));

export async function homeToKillIn() {
  const [home, pubmed] = [scratch(), await pubmedStandIn([])];
  fileWith('anamnesis.json', JSON.stringify(ACCEPT_ALL), home);
  fileWith('corpus/searches.txt', `all = ${SEARCHED}`, home);
  await cliJson(home, ['cohort', 'simulate', '--stays', '300', '--years', '2014-2019']);
  await cliJson(home, 'cohort simulate --name later --stays 400 --seed 2 --years 2020-2022'.split(' '));
  await cliJson(home, TRAIN);
  await cliJson(home, [...importOf(publish(pubmed, 40, 'Imported')), '--encoder', tinyBert()]);
  return { home, pubmed };
}

/** One more version and its audit entry, of which neither may exist without the other. */
function withVersion(before, after, printed, kind) {
  const version = printed?.version ?? after.versions.at(-1);
  return {
    versions: [...before.versions, version],
    audit: [...before.audit, { kind, version, hash: expect.any(String) }],
  };
}

/** For what the home holds now, each gives a command and the holdings that it `leaves` changed if it is made. */
export const commandsFor = (pubmed) => ({
  'corpus import'({ records }) {
    const papers = publish(pubmed, 40, 'Imported');
    return { args: importOf(papers), leaves: () => ({ records: { ...records, ...titlesOf(papers) } }) };
  },

  'cohort import'({ cohorts }) {
    const [name, stays] = [`ward-${++turn % 7}`, 60 + turn];
    return {
      args: ['cohort', 'import', inventedWard(stays), '--format', 'physionet2019', '--name', name, '--replace'],
      leaves: () => ({ cohorts: { ...cohorts, [name]: stays } }),
    };
  },

  'corpus refresh'({ records }) {
    publish(pubmed, 10, SEARCHED);
    // Each paper at most once: a refresh that resumes keeps what it fetched, and leaves a later revision to the next.
    const unrevised = [...pubmed.records.values()].find(({ title }) => !title.endsWith('revised'));
    Object.assign(unrevised, { title: `${unrevised.title}, revised`, mdat: pubmedDate(Date.now()) });
    const wanted = [...pubmed.records.values()].filter(
      ({ pmid, title }) => pmid in records || title.includes(SEARCHED),
    );
    return {
      args: ['corpus', 'refresh'],
      env: { ANAMNESIS_EUTILS_URL: pubmed.url, NCBI_API_KEY: 'invented-key' },
      leaves: () => ({ records: titlesOf(wanted) }),
    };
  },

  train: (before) => ({
    args: [...TRAIN, '--seed', String(100 + ++turn)],
    leaves: (after, printed) => withVersion(before, after, printed, 'training'),
  }),

  adapt: (before) => ({
    args: ['adapt', '--cohort', 'later', '--onset', '2020', '--include-seen', '--seed', String(++turn)],
    leaves: (after, printed) => ({
      ...withVersion(before, after, printed, 'adaptation'),
      active: after.versions.at(-1),
    }),
  }),
});
