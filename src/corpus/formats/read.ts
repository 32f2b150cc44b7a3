import { Problem } from '../../support/problem.ts';
import { inFile, streamText } from '../../support/text-file.ts';
import { AUTHORITY } from '../editor.ts';
import type { Entry, Reader } from './entry.ts';
import { readJsonLines } from './json-lines.ts';
import { opensMedlineRecord, readMedline } from './medline.ts';
import { listsPmids, readPmidList } from './pmid-list.ts';
import { readPubmedXml } from './pubmed-xml.ts';
import { opensRisRecord, readRis } from './ris.ts';

const HEAD_CHARACTERS = 16_384;

export interface Format {
  name: string;
  authority: number;
  read: Reader;
}

export const isHtml = (head: string) => /^\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html|<head|<body)/i.test(head);

/** Tells a file's format by how it begins. Names mislead: PubMed's own text is often saved as .ris. */
function formatOf(head: string): Format {
  if (head.trim() === '') throw new Problem('malformed_file', 'the file is empty');
  if (isHtml(head)) {
    throw new Problem(
      'malformed_file',
      'this is an HTML page, not records; the download probably failed, so repeat it',
    );
  }
  if (/^\s*</.test(head)) return { name: 'PubMed XML', authority: AUTHORITY.pubmed, read: readPubmedXml };
  if (/^\s*(\[\s*\{|\{\s*[\r\n])/.test(head)) {
    throw new Problem('malformed_file', 'this is JSON, but not JSON Lines; write one record on each line');
  }
  if (/^[^\S\r\n]*\{"/m.test(head) || /^\s*\{/.test(head)) {
    return { name: 'JSON Lines', authority: AUTHORITY.jsonLines, read: readJsonLines };
  }
  const lines = head.split(/\r\n|\r|\n/);
  if (lines.some(opensRisRecord)) return { name: 'RIS', authority: AUTHORITY.export, read: readRis };
  if (lines.some(opensMedlineRecord)) return { name: 'MEDLINE', authority: AUTHORITY.pubmed, read: readMedline };
  if (listsPmids(head)) return { name: 'PMID list', authority: 0, read: readPmidList };
  throw new Problem(
    'malformed_file',
    'this is not PubMed XML, MEDLINE, RIS, JSON Lines, PubMed CSV or a list of PMIDs',
  );
}

/** Streams a record file of any format, plain or gzipped, to `onEntry`. Every problem names the file. */
export async function readRecordFile(
  path: string,
  onEntry: (entry: Entry, format: Format) => void,
  onRead?: (bytes: number) => void,
): Promise<Format> {
  const text = streamText(path, onRead);
  try {
    let head = '';
    while (head.length < HEAD_CHARACTERS) {
      const { done, value } = await text.next();
      if (done) break;
      head += value;
    }
    const format = formatOf(head.slice(0, HEAD_CHARACTERS));
    async function* whole() {
      yield head;
      yield* text;
    }
    for await (const entry of format.read(whole())) onEntry(entry, format);
    return format;
  } catch (error) {
    throw inFile(path, error);
  } finally {
    await text.return(undefined);
  }
}
