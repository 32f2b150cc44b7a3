import { doiIn, idOf, type Paper, urlOf, yearIn } from '../../clinical/paper.ts';
import { oneLine } from '../../support/format.ts';
import { linesOf } from '../../support/text-file.ts';
import { cutOff, type Entry, entryOf, PMID, PUBMED_LINK } from './entry.ts';
import { TaggedRecord } from './tagged.ts';

/** Text that has been through a web page or a word processor has other spaces and dashes. */
const FIELD = /^\uFEFF?([A-Z][A-Z0-9])\s{1,2}[-–](?:\s|$)(.*)/s;
const RETRACTION_NOTE = /^retracted\b|\bretraction in\b/i;
const CONCERN_NOTE = /^expression of concern\b/i;

export const opensRisRecord = (line: string) => FIELD.exec(line)?.[1] === 'TY';

/** RIS, as reference managers and databases export it. */
export async function* readRis(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  let record: TaggedRecord | undefined;
  for await (const { text, number } of linesOf(chunks)) {
    const [, tag, value = ''] = FIELD.exec(text) ?? [];
    if (tag === 'ER') {
      if (record) yield entryOf(paperFrom(record), record.position);
      record = undefined;
    } else if (tag) {
      if (tag === 'TY' && record)
        yield { kind: 'malformed', position: record.position, reason: 'it has no ER line' };
      if (tag === 'TY' || !record) record = new TaggedRecord(number);
      record.add(tag, value);
    } else record?.continueWith(text);
  }
  if (record) throw cutOff(`in the record at ${record.position}, which has no ER line`);
}

/** An accession number is a PMID only where the record says that it came from PubMed: other databases number too. */
function pmidOf(record: TaggedRecord): string | undefined {
  const accession = record.first('AN') ?? '';
  const fromPubmed = record.all('DB', 'DP').some((name) => /\b(pubmed|medline|nlm)\b/i.test(name));
  if (fromPubmed && PMID.test(accession)) return accession;
  const linked = PUBMED_LINK.exec(record.all('UR', 'L1', 'L2').join(' '));
  return (linked ?? /^(?:PMID:?|MEDLINE:) ?(\d+)$/i.exec(accession))?.[1];
}

/** Keywords are not read as MeSH: exports mix headings with authors' own words and do not say which is which. */
function paperFrom(record: TaggedRecord): Paper {
  const notes = record.all('N1');
  const ownId = record.all('ID').find((id) => /^(local|sample):\S+$/.test(id));
  return {
    ownId,
    url: ownId && record.all('UR').find((url) => /^https?:\/\//.test(url)),
    pmid: pmidOf(record),
    doi:
      doiIn(record.first('DO')) ??
      doiIn(record.lines('UR').find((url) => /^https?:\/\/(dx\.)?doi\.org\//.test(url))),
    title: record.first('TI', 'T1', 'CT', 'BT') ?? '',
    abstract: record.all(record.has('AB') ? 'AB' : 'N2').join(' '),
    year: yearIn(record.first('PY', 'Y1', 'DA')),
    journal: record.first('JO', 'T2', 'JF', 'JA', 'J2'),
    authors: record.all('AU', 'A1'),
    publicationTypes: record.all('M3').flatMap((types) => types.split(';').map((type) => type.trim())),
    retracted: notes.some((note) => RETRACTION_NOTE.test(note)) || undefined,
    concern: notes.some((note) => CONCERN_NOTE.test(note)) || undefined,
  };
}

export function asRis(paper: Paper): string {
  const fields: [string, (string | number | undefined)[] | undefined][] = [
    ['TY', [paper.ownId ? 'GEN' : 'JOUR']],
    ['ID', [paper.ownId ?? (paper.pmid || paper.doi ? idOf(paper) : undefined)]],
    ['TI', [paper.title]],
    ['AU', paper.authors],
    ['PY', [paper.year]],
    ['JO', [paper.journal]],
    ['AB', [paper.abstract]],
    ['KW', paper.mesh?.map(({ name, major }) => (major ? `*${name}` : name))],
    ['M3', [paper.publicationTypes?.join('; ')]],
    ['N1', [paper.retracted && 'Retracted.', paper.concern && 'Expression of concern published.']],
    ['DO', [paper.doi]],
    ['AN', [paper.pmid]],
    ['DB', [paper.pmid && 'PubMed']],
    ['UR', [urlOf(paper)]],
  ];
  const lines = fields.flatMap(([tag, values = []]) =>
    values.filter(Boolean).map((v) => `${tag}  - ${oneLine(String(v))}`),
  );
  return `${lines.join('\r\n')}\r\nER  - \r\n\r\n`;
}
