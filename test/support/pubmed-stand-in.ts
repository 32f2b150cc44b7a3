import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const CAP = 9999;
const PROLOGUE =
  '<?xml version="1.0" ?>\n<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">\n';

export function articleXml({ pmid, title, abstract = 'Invented.', year = 2015, doi, retracted }) {
  const types = retracted ? '<PublicationType UI="D016441">Retracted Publication</PublicationType>' : '';
  return `<PubmedArticle><MedlineCitation><PMID Version="1">${pmid}</PMID><Article>
<Journal><JournalIssue><PubDate><Year>${year}</Year></PubDate></JournalIssue></Journal>
<ArticleTitle>${title}</ArticleTitle>${doi ? `<ELocationID EIdType="doi">${doi}</ELocationID>` : ''}
<Abstract><AbstractText>${abstract}</AbstractText></Abstract><PublicationTypeList>${types}</PublicationTypeList>
</Article></MedlineCitation></PubmedArticle>\n`;
}

export const articleSet = (inner) => `${PROLOGUE}<PubmedArticleSet>\n${inner}</PubmedArticleSet>\n`;

/** Understands what the client sends: a word of the title, [uid], [doi], [pt] and a [crdt] range. */
function matcher(term) {
  const [, inner, from, to] = /^\((.*)\) AND \("(.*)"\[crdt\] : "(.*)"\[crdt\]\)$/.exec(term) ?? [];
  if (inner) {
    const matches = matcher(inner);
    return (record) => record.crdt >= from && record.crdt <= to && matches(record);
  }
  if (term === '"retracted publication"[pt]') return (record) => record.retracted;
  const ids = new Set([...term.matchAll(/"?([^"\s]+)"?\[(?:uid|doi)\]/g)].map((match) => match[1]));
  return ids.size > 0
    ? (record) => ids.has(record.pmid) || ids.has(record.doi)
    : (record) => record.title.includes(term);
}

/**
 * The E-utilities on loopback, as their documentation and recorded replies describe them, the cap included.
 * `intercept` may answer a request itself with [status, body, headers], or with 'drop' or 'hang'.
 */
export async function pubmedStandIn(papers, atEnd = onTestFinished) {
  const standIn = {
    records: new Map(
      papers.map((paper) => [paper.pmid, { pdat: `${paper.year}/01/01`, mdat: '2001/01/01', ...paper }]),
    ),
    requests: [],
    intercept: (_request) => undefined,
    url: '',
    fetchedIds: () => standIn.requests.flatMap(({ id }) => id?.split(',') ?? []),
  };

  function answer({ utility, id, term, retmax, datetype, mindate, maxdate }) {
    if (utility === 'efetch') {
      const known = id.split(',').flatMap((pmid) => standIn.records.get(pmid) ?? []);
      return [200, articleSet(known.map(articleXml).join(''))];
    }
    const hits = [...standIn.records.values()]
      .filter((record) => !datetype || (record[datetype] >= mindate && record[datetype] <= maxdate))
      .filter(matcher(term));
    const ids = hits.slice(0, Math.min(retmax, CAP)).map(({ pmid }) => `<Id>${pmid}</Id>`);
    const warning = hits.length === 0 ? `<ErrorList><PhraseNotFound>nothing</PhraseNotFound></ErrorList>` : '';
    return [
      200,
      `<eSearchResult><Count>${hits.length}</Count><IdList>${ids.join('')}</IdList>${warning}</eSearchResult>`,
    ];
  }

  const server = createServer(async (incoming, response) => {
    const at = performance.now();
    const form = Object.fromEntries(new URLSearchParams(await text(incoming)));
    const request = { ...form, at, address: incoming.url, utility: /(\w+)\.fcgi/.exec(incoming.url)[1] };
    standIn.requests.push(request);
    const reply = standIn.intercept(request) ?? answer(request);
    if (reply === 'drop') response.destroy();
    else if (reply !== 'hang') response.writeHead(reply[0], reply[2]).end(reply[1]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  standIn.url = `http://127.0.0.1:${server.address().port}/`;
  const close = () => server.close().closeAllConnections();
  atEnd(close);
  return Object.assign(standIn, { close });
}
