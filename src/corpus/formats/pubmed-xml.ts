import { doiIn, type Heading, type Paper, yearIn } from '../../clinical/paper.ts';
import { shortened } from '../../support/limits.ts';
import { messageOf, Problem } from '../../support/problem.ts';
import { type Entry, entryOf, PMID } from './entry.ts';
import { all, type Element, fragmentsOf, parseElement, textAt, textOf } from './xml.ts';

const RECORDS = ['PubmedArticle', 'PubmedBookArticle', 'MedlineCitation'];
const DELETIONS = ['DeleteCitation', 'DeleteDocument'];
const ROOTS = ['PubmedArticleSet', 'PubmedBookArticleSet', 'MedlineCitationSet', ...RECORDS];
/** MathML repeats each formula as source code. */
const SKIPPED = new Set(['annotation', 'mml:annotation']);
const RETRACTED_TYPE = 'D016441';

/** PubMed XML: efetch replies, baseline and update files, and the MEDLINE sets that came before them. */
export async function* readPubmedXml(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  const checkRoot = (root: string) => {
    if (ROOTS.includes(root) || root === 'eFetchResult') return;
    throw new Problem(
      'malformed_file',
      `this is XML, but its root is ${shortened(root)}, not a set of PubMed records`,
    );
  };
  for await (const { xml, line } of fragmentsOf(chunks, [...RECORDS, ...DELETIONS, 'ERROR'], checkRoot)) {
    const position = `line ${line}`;
    let element: Element;
    try {
      element = parseElement(xml, SKIPPED);
    } catch (error) {
      yield { kind: 'malformed', position, reason: messageOf(error) };
      continue;
    }
    if (element.name === 'ERROR') {
      throw new Problem(
        'malformed_file',
        `this is an error from PubMed, not records: ${shortened(textOf(element))}`,
      );
    }
    if (RECORDS.includes(element.name)) yield paperEntry(element, position);
    else for (const pmid of all(element, 'PMID').map(textOf)) if (PMID.test(pmid)) yield { kind: 'deleted', pmid };
  }
}

function paperEntry(record: Element, position: string): Entry {
  const [citation = record] = [...all(record, 'MedlineCitation'), ...all(record, 'BookDocument')];
  // A book keeps directly what a journal citation keeps under Article.
  const [article = citation] = all(citation, 'Article');
  const pmid = textAt(citation, 'PMID');
  if (!pmid) return { kind: 'malformed', position, reason: 'it has no PMID' };

  const types = [...all(article, 'PublicationTypeList/PublicationType'), ...all(article, 'PublicationType')];
  const notes = all(citation, 'CommentsCorrectionsList/CommentsCorrections');
  const notesOf = (...kinds: string[]) => notes.filter(({ attributes }) => kinds.includes(attributes.RefType!));
  const retracted =
    notesOf('RetractionIn', 'RetractedandRepublishedIn').length > 0 ||
    types.some(({ attributes }) => attributes.UI === RETRACTED_TYPE);
  const doi = [
    ...['PubmedData/ArticleIdList/ArticleId', 'PubmedBookData/ArticleIdList/ArticleId'].flatMap((path) =>
      all(record, path),
    ),
    ...all(article, 'ArticleIdList/ArticleId'),
    ...all(article, 'ELocationID'),
  ].find(({ attributes }) => (attributes.IdType ?? attributes.EIdType) === 'doi' && attributes.ValidYN !== 'N');

  const paper: Paper = {
    pmid,
    doi: doiIn(doi && textOf(doi)),
    title: textAt(article, 'ArticleTitle', 'VernacularTitle', 'Book/BookTitle') ?? '',
    abstract: all(article, 'Abstract/AbstractText').map(sectionOf).filter(Boolean).join(' '),
    year: yearIn(
      textAt(
        article,
        ...['Journal/JournalIssue/PubDate', 'Book/PubDate'].flatMap((date) => [
          `${date}/Year`,
          `${date}/MedlineDate`,
        ]),
      ),
    ),
    journal: textAt(citation, 'MedlineJournalInfo/MedlineTA', 'Article/Journal/Title', 'Book/BookTitle'),
    authors: all(article, 'AuthorList/Author').map(authorOf).filter(Boolean),
    mesh: all(citation, 'MeshHeadingList/MeshHeading').flatMap(headingOf),
    publicationTypes: types.map(textOf),
    retracted: retracted || undefined,
    concern: notesOf('ExpressionOfConcernIn').length > 0 || undefined,
    retracts: notesOf('RetractionOf').flatMap((note) => textAt(note, 'PMID') ?? []),
  };
  return entryOf(paper, position);
}

/** Labelled as PubMed's own text exports label it, so that both formats give the same abstract. */
function sectionOf(section: Element): string {
  const { Label } = section.attributes;
  const text = textOf(section);
  return Label && Label !== 'UNLABELLED' ? `${Label}: ${text}`.trim() : text;
}

function authorOf(author: Element): string {
  return (
    textAt(author, 'CollectiveName') ?? [textAt(author, 'LastName'), textAt(author, 'Initials')].join(' ').trim()
  );
}

/** A heading is a major topic if its descriptor or any of its qualifiers is marked so. */
function headingOf(heading: Element): Heading[] {
  const marked = [...all(heading, 'DescriptorName'), ...all(heading, 'QualifierName')];
  const major = marked.some(({ attributes }) => attributes.MajorTopicYN === 'Y');
  return all(heading, 'DescriptorName').map((name) => ({ name: textOf(name), ui: name.attributes.UI, major }));
}
