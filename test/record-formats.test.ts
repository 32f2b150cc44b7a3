import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { tidy, yearIn } from '../src/clinical/paper.ts';
import { populationOf } from '../src/corpus/eligibility.ts';
import { asJsonLine } from '../src/corpus/formats/json-lines.ts';
import { readRecordFile } from '../src/corpus/formats/read.ts';
import { asRis } from '../src/corpus/formats/ris.ts';
import { linesOf } from '../src/support/text-file.ts';
import { fileWith } from './support/harness.ts';
import { articleSet, articleXml } from './support/pubmed-stand-in.ts';

fc.configureGlobal({ seed: 1, numRuns: 100 });

async function entriesOf(content) {
  const entries = [];
  await readRecordFile(fileWith('records', content), (entry) =>
    entries.push(entry.paper ? tidy(entry.paper) : entry),
  );
  return entries;
}

const XML = articleSet(`<PubmedArticle><MedlineCitation><PMID Version="2">11</PMID><Article>
  <Journal><JournalIssue><PubDate><MedlineDate>Winter 1998-1999</MedlineDate></PubDate></JournalIssue></Journal>
  <ArticleTitle>CO<sub>2</sub> &amp; <i>invented <b>things</b></i>.</ArticleTitle>
  <Abstract><AbstractText Label="AIM">10<sup>3</sup> of them.</AbstractText>
    <AbstractText Label="RESULTS">Pages 4002.e26 &lt; more.</AbstractText><CopyrightInformation>No.</CopyrightInformation></Abstract>
  <AuthorList><Author><LastName>Alpha</LastName><Initials>B</Initials></Author><Author><CollectiveName>A Group</CollectiveName></Author></AuthorList>
  <PublicationTypeList><PublicationType UI="D016454">Review</PublicationType></PublicationTypeList></Article>
  <MedlineJournalInfo><MedlineTA>Invent J</MedlineTA></MedlineJournalInfo>
  <CommentsCorrectionsList><CommentsCorrections RefType="ExpressionOfConcernIn"><PMID>99</PMID></CommentsCorrections></CommentsCorrectionsList>
  <MeshHeadingList><MeshHeading><DescriptorName UI="D012772">Shock, Septic</DescriptorName><QualifierName MajorTopicYN="Y">therapy</QualifierName></MeshHeading></MeshHeadingList>
  </MedlineCitation><PubmedData><ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.5555/other</ArticleId></ArticleIdList></Reference></ReferenceList>
  <ArticleIdList><ArticleId IdType="doi">10.5555/ABC</ArticleId></ArticleIdList></PubmedData></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>12</PMID><Book><BookTitle>A book</BookTitle></Book></BookDocument></PubmedBookArticle>
<DeleteCitation><PMID>13</PMID></DeleteCitation>`);

const MEDLINE = `PMID- 11
STAT- MEDLINE
DP  - Winter 1998-1999
TI  - CO2 & invented
      things.
AID - 10.5555/ABC [doi]
AB  - AIM: 10³ of them.
      
      RESULTS: Pages 4002.e26 < more.
AU  - Alpha B
CN  - A Group
PT  - Review
TA  - Invent J
ECI - Invent J. PMID: 99
MH  - Shock,
      Septic/*therapy
SO  - Invent J.
`.replace('³', '3');

const PAPER = {
  pmid: '11',
  doi: '10.5555/abc',
  title: 'CO2 & invented things.',
  abstract: 'AIM: 103 of them. RESULTS: Pages 4002.e26 < more.',
  year: 1998,
  journal: 'Invent J',
  authors: ['Alpha B', 'A Group'],
  publicationTypes: ['Review'],
  concern: true,
};
const RIS = asRis(PAPER);
const JSONL = asJsonLine(PAPER);

describe('one paper in every format', () => {
  const mesh = { name: 'Shock, Septic', major: true };
  const EXPECTED = [
    [
      'XML',
      XML,
      [
        { ...PAPER, mesh: [{ ...mesh, ui: 'D012772' }] },
        { pmid: '12', title: 'A book', journal: 'A book' },
        { kind: 'deleted', pmid: '13' },
      ],
    ],
    ['MEDLINE', MEDLINE, [{ ...PAPER, mesh: [mesh] }]],
    ['RIS', RIS, [PAPER]],
    ['JSON Lines', JSONL, [PAPER]],
  ];

  test.each(EXPECTED)('%s: plain, gzipped, saved on Windows, and twice over', async (_, text, expected) => {
    expect(await entriesOf(text)).toEqual(expected);
    expect(await entriesOf(gzipSync(text))).toEqual(expected);
    expect(await entriesOf(`\uFEFF\r\n${text.replace(/\r?\n/g, '\r\n')}`)).toEqual(expected);
    expect(await entriesOf(`${text}\n${text}`)).toEqual([...expected, ...expected]);
  });

  test.each(EXPECTED)('%s: files with byte-order marks, joined end to end', async (_, text, expected) => {
    expect(await entriesOf(`\uFEFF${text}\uFEFF${text}`)).toEqual([...expected, ...expected]);
  });

  test.each(EXPECTED.slice(1, 3))(
    "%s: a word processor's spaces and dashes hide no field",
    async (_, text, expected) => {
      const retyped = text.replace(/^([A-Z0-9 ]{4})- /gm, (_, tag) => `${tag.replaceAll(' ', '\u00a0')}–\u00a0`);
      expect(await entriesOf(retyped)).toEqual(expected);
    },
  );

  test.each(EXPECTED)('%s: cut off, plain or gzipped, is a failure that says so', async (_, text) => {
    await expect(entriesOf((text + text).slice(0, -25))).rejects.toThrow(/records: the file is cut off/);
    await expect(entriesOf(gzipSync(text).subarray(0, -30))).rejects.toThrow(/records is cut off/);
  });
});

describe('a malformed record is placed, and the rest are kept', () => {
  const good = (pmid) => articleXml({ pmid, title: 'Good' });
  test.each([
    ['no PMID', articleSet(good(1) + good('') + good(3)), 'line 9'],
    ['an unknown entity', articleSet(good(1) + good(2).replace('Good', '&nbsp;') + good(3)), 'line 9'],
    ['a bare ampersand', articleSet(good(1) + good(2).replace('Good', 'R & D') + good(3)), 'line 9'],
    ['an unclosed tag', articleSet(good(1) + good(2).replace('Good', '<i>Bad') + good(3)), 'line 9'],
    ['a stray closing tag', articleSet(good(1) + good(2).replace('Good', 'Bad</i>') + good(3)), 'line 9'],
    ['broken JSON', '{"pmid":1,"title":"a"}\n{"pmid":\n{"PMID":"3","Title":"c","year":null}\n', 'line 2'],
    [
      'a wrong year',
      '{"pmid":1,"title":"a"}\n{"pmid":2,"title":"b","year":"soon"}\n{"pmid":3,"title":"c"}',
      'line 2',
    ],
    ['a wrong PMID', 'PMID- 1\nTI  - a\n\nPMID- x\nTI  - b\n\nPMID- 3\nTI  - c\n', 'line 4'],
    ['no PMID line', 'PMID- 1\nTI  - a\n\nTI  - b\nAB  - Not of a.\n\nPMID- 3\nTI  - c\n', 'line 4'],
    ['no PMID line after a whole record', 'PMID- 1\nSO  - J\n\nAB  - b\n\nPMID- 3\nSO  - J\n', 'line 4'],
    ["a spreadsheet's error for an id", '1\n#N/A\n3 # a note\n', 'line 2'],
    ['an id that a spreadsheet has rounded', 'PMID\n1\n3.12E+07\n3\n', 'line 3'],
    ['an empty cell for an id', 'PMID,Title\n1,a\n,b\n3,c\n', 'line 3'],
    ['no ER', 'TY  - JOUR\nAN  - PMID:1\nER  -\nTY  - JOUR\nTI  - b\nTY  - JOUR\nAN  - PMID:3\nER  -\n', 'line 4'],
  ])('%s', async (_, text, position) => {
    expect(await entriesOf(text)).toMatchObject([{ pmid: '1' }, { kind: 'malformed', position }, { pmid: '3' }]);
  });
});

test.each([
  ['<!DOCTYPE html><html><body>502 Bad Gateway</body></html>', /an HTML page/],
  ['<eSearchResult><Count>0</Count></eSearchResult>', /its root is eSearchResult/],
  ['<eFetchResult><ERROR>Empty id list</ERROR></eFetchResult>', /error from PubMed.*Empty id list/],
  ['[{"title":"a"}]', /not JSON Lines/],
  ['Dear librarian,\nplease find attached', /not PubMed XML, MEDLINE/],
  [Buffer.from('{"title":"caf\xe9"}\n', 'latin1'), /not UTF-8/],
  ['\n', /is empty/],
])('what is not records names itself (%#)', (content, message) =>
  expect(entriesOf(content)).rejects.toThrow(message),
);

test("PubMed's CSV gives ids, and another database's accession number is no PMID", async () => {
  expect(await entriesOf('Export 2021\nTitle;pmid\n"a;\nb";7\n\nc;8\n')).toEqual(
    ['7', '8'].map((pmid) => ({ kind: 'wanted', pmid })),
  );
  expect(await entriesOf('TY  - JOUR\nTI  - a\nAN  - 12345678\nDB  - Embase\nER  - \n')).toEqual([{ title: 'a' }]);
});

test.each([
  'PMID\n"90,000,001"\n"900,002"\n',
  '90,000,001\n900002\n',
  '90 000 001\n900002\n',
  '90000001,900002',
  'PMID\n90000001.0\n900002.00\n',
  'PMID;Title\n90.000.001;a\n900002,0;b\n',
  'Title,PMID\na,"90,000,001"\nb,"900,002"\n',
  '９００００００１\nPMID: 900002\n',
  'https://pubmed.ncbi.nlm.nih.gov/90000001/\nhttp://www.ncbi.nlm.nih.gov/pubmed/900002\n',
])('%j lists two ids', async (text) => {
  expect(await entriesOf(text)).toEqual(['90000001', '900002'].map((pmid) => ({ kind: 'wanted', pmid })));
});

test('JSON Lines made from a table: lists in one string, and null for the unknown', async () => {
  expect(await entriesOf('{"pmid":1,"title":null,"authors":"A B; C D;","mesh":"Shock, Septic; Humans"}\n')).toEqual(
    [{ pmid: '1', title: '', authors: ['A B', 'C D'], mesh: [{ name: 'Shock, Septic' }, { name: 'Humans' }] }],
  );
});

test.each([
  ['2012 Oct', 2012],
  ['Summer 2017', 2017],
  ['20120304', 2012],
  ['2021/04/21/', 2021],
  ['n.d.', undefined],
  ['0000', undefined],
  ['12345', undefined],
])('the year in %j', (date, year) => expect(yearIn(date)).toBe(year));

test.each([
  [['Animals'], 'Shock', 'animals'],
  [['Animals', 'Humans'], 'Shock: a review', 'any'],
  [[], 'Shock in pigs', 'animals'],
  [['Humans', 'Infant, Newborn'], 'Shock', 'children'],
  [['Humans', 'Adolescent', 'Aged'], 'Shock', 'any'],
  [['Humans', 'Child', 'Young Adult'], 'Pediatric shock', 'children'],
  [[], 'Shock in children and adults', 'any'],
])('the population of %j, %j', (tags, title, population) => {
  expect(populationOf({ title, mesh: tags.map((name) => ({ name })) })).toBe(population);
});

test('text survives export and import, and cannot forge a field', async () => {
  const text = fc.array(fc.constantFrom('a', 'é', '"', '\\', '\nER  - ', '\r\nPY  - 1999', '<b>', '\u2028', '😀'), {
    minLength: 1,
  });
  await fc.assert(
    fc.asyncProperty(text, async (parts) => {
      const paper = { pmid: '1', title: `x${parts.join('')}x` };
      expect(await entriesOf(asJsonLine(paper))).toEqual([paper]);
      expect(await entriesOf(asRis(paper))).toEqual([{ ...paper, title: paper.title.replace(/[ \r\n]+/g, ' ') }]);
    }),
  );
});

test('lines do not depend on where the chunks break', async () => {
  const chunk = fc.string({ unit: fc.constantFrom('a', '\r', '\n'), maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(chunk), async (chunks) => {
      const lines = [];
      for await (const { text } of linesOf([...chunks, 'z'])) lines.push(text);
      expect(lines).toEqual(`${chunks.join('')}z`.split(/\r\n|\r|\n/));
    }),
  );
});
