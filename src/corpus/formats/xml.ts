import { SaxesParser } from 'saxes';
import { oneLine } from '../../support/format.ts';
import { checkCount, shortened } from '../../support/limits.ts';
import { Problem } from '../../support/problem.ts';
import { MAX_RECORD_CHARACTERS } from '../../support/text-file.ts';
import { cutOff, MAX_RECORD_PARTS } from './entry.ts';

export interface Element {
  name: string;
  attributes: Record<string, string>;
  children: (Element | string)[];
}

/** The text of one element, cut out of a larger document. */
export interface Fragment {
  xml: string;
  line: number;
}

const MAX_DEPTH = 200;
/** Text between fragments is dropped, except this much of its end, which may be the start of a tag. */
const KEPT_TAIL = 200;

const newlinesIn = (text: string) => text.length - text.replaceAll('\n', '').length;

async function* gathered(chunks: AsyncIterable<string>, wanted: () => number): AsyncGenerator<string> {
  let pending = '';
  for await (const chunk of chunks) {
    pending += chunk;
    if (pending.length < wanted()) continue;
    yield pending;
    pending = '';
  }
  yield pending;
}

/**
 * Cuts the outermost elements with the given names out of XML of any size, so that each can be parsed on its own and
 * a malformed one harms no other. Several documents may follow one another, as saved efetch replies do.
 */
export async function* fragmentsOf(
  chunks: AsyncIterable<string>,
  names: string[],
  checkRoot: (name: string) => void,
): AsyncGenerator<Fragment> {
  const opening = new RegExp(`<(${names.join('|')})[\\s>]`);
  let [buffer, line, root] = ['', 1, ''];
  const take = (length: number) => {
    const taken = { xml: buffer.slice(0, length), line };
    buffer = buffer.slice(length);
    line += newlinesIn(taken.xml);
    return taken;
  };
  // An unfinished record is searched again from its start, so the buffer doubles between searches.
  const wanted = () => Math.min(buffer.length, MAX_RECORD_CHARACTERS - buffer.length);
  for await (const chunk of gathered(chunks, wanted)) {
    buffer += chunk;
    root ||= /<([A-Za-z][\w:]*)[\s/>]/.exec(buffer)?.[1] ?? '';
    if (root) checkRoot(root);
    for (let start = opening.exec(buffer); start; start = opening.exec(buffer)) {
      take(start.index);
      // An element that is never closed ends where the next of its kind begins.
      const end = new RegExp(`</${start[1]}\\s*>|(?<!^)(?=<${start[1]}[\\s>])`).exec(buffer);
      if (!end) break;
      yield take(end.index + end[0].length);
    }
    if (!opening.test(buffer)) take(Math.max(0, buffer.trimEnd().length - KEPT_TAIL));
    if (buffer.length > MAX_RECORD_CHARACTERS) {
      throw new Problem(
        'too_large',
        `line ${line}: no record ends within ${MAX_RECORD_CHARACTERS >> 20} MB of here`,
      );
    }
  }
  const isClosed =
    names.includes(root) || new RegExp(`(</${root}\\s*>|<${root}\\s*/>)[^<]*(<!--.*)?$`, 's').test(buffer);
  if (!root || !isClosed || opening.test(buffer))
    throw cutOff(`at line ${line + newlinesIn(buffer)}, before its XML ends`);
}

/** Parses a whole element, passing over those named in `skipped`. No custom entity is expanded, and no DTD fetched. */
export function parseElement(xml: string, skipped?: Set<string>): Element {
  const parser = new SaxesParser<{ xmlns: false; position: false }>({ xmlns: false, position: false });
  const document: Element = { name: '', attributes: {}, children: [] };
  const open = [document];
  let parts = 0;
  const count = () => checkCount(++parts, MAX_RECORD_PARTS, 'elements and attributes');
  parser.on('attribute', count);
  parser.on('opentag', ({ name, attributes }) => {
    count();
    const element: Element = { name, attributes, children: [] };
    if (!skipped?.has(name)) open.at(-1)!.children.push(element);
    if (open.push(element) > MAX_DEPTH) parser.fail('elements nest too deeply');
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', (text) => open.length > 1 && open.at(-1)!.children.push(text));
  parser.on('cdata', (text) => open.at(-1)!.children.push(text));
  parser.on('error', ({ message }) => {
    throw new Problem('malformed_file', `it is not well-formed XML (${shortened(message.replace(/\.$/, ''))})`);
  });
  parser.write(xml).close();
  return document.children[0] as Element;
}

/** The elements at a path such as `Abstract/AbstractText`. */
export function all(root: Element, path: string): Element[] {
  let level = [root];
  for (const name of path.split('/')) {
    const next: Element[] = [];
    for (const { children } of level) {
      for (const child of children) if (typeof child !== 'string' && child.name === name) next.push(child);
    }
    level = next;
  }
  return level;
}

/** All the text inside an element, that of inline markup included. */
export function textOf(element: Element): string {
  const join = ({ children }: Element): string =>
    children.map((c) => (typeof c === 'string' ? c : join(c))).join('');
  return oneLine(join(element));
}

/** The text at the first of the paths that has any. */
export function textAt(root: Element, ...paths: string[]): string | undefined {
  for (const path of paths) {
    const text = all(root, path).map(textOf).find(Boolean);
    if (text) return text;
  }
  return undefined;
}
