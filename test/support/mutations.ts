// Ways to damage a valid sample, as fast-check arbitraries.
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';

// biome-ignore format: a table
const NUMBERS = [
  '0', '-0', '-1', '0.5', '1,5', '1,250', '1e39', '1e-50', '1e999', '-1e999', '20001', '4294967296', '9007199254740993',
  '99999999999999999999', 'NaN', 'Infinity', 'inf', '0x10', '٣',
];
// biome-ignore format: a table
const WORDS = [
  '', ' ', 'null', '#N/A', '__proto__', 'constructor', 'toString', '\0', '\ufeff', '\u00a0', '\u2028', '😀', 'İ', '%', '%zz',
  "'", '"', '\\', '$&', '0000-00-00 00:00', '9999-12-31 23:59', '0001-01-01T00:00:00+23:59', '9999-12-31T23:59:59Z',
  '2021-02-30T25:00:00Z', '31/12/99 11:59 PM', 'heart_rate', 'outcome:x', 'time_to_antibiotic',
];
// biome-ignore format: a table
const SYNTAX = [
  '\n', '\r', '\r\n', '\t', ',', ';', '|', ':', '#', '[', ']', '{', '}', '<', '>', '</', '/>', '&', '&#0;', '&#x110000;', '&a;',
  '<!--', '<![CDATA[', '<?x', '\nER  - \n', '\nPMID- ',
];

const place = fc.noBias(fc.nat(1 << 20));
const token = fc.constantFrom(...NUMBERS, ...WORDS, ...SYNTAX);

/** Edits of a list of pieces, which may be characters, words or lines. */
const editOf = (piece) =>
  fc.tuple(fc.noBias(fc.nat(9)), place, place, piece).map(([kind, first, second, fresh]) => (pieces) => {
    const [at, other] = [first % pieces.length, second % pieces.length];
    if (kind === 0) return pieces.slice(0, at);
    if (kind < 3) return pieces.toSpliced(at, 1);
    if (kind < 5) return pieces.toSpliced(at, 0, ...pieces.slice(other, other + 1));
    return pieces.toSpliced(at, kind < 7 ? 0 : 1, fresh);
  });

const PIECES = [/./gsu, /[\w.:-]+|./gsu, /<[^>]*>|[^<]+|</g, /[^,|\t\n]+|./gs, /.*\n|.+/g];

export function mutatedText(sample) {
  const edit = fc.tuple(fc.constantFrom(...PIECES), editOf(token));
  return fc
    .array(edit, { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((text, [pieces, apply]) => apply(text.match(pieces) ?? []).join(''), sample));
}

export function mutatedBytes(sample) {
  return fc
    .array(editOf(fc.nat(255)), { minLength: 1, maxLength: 3 })
    .map((edits) => Buffer.from(edits.reduce((bytes, apply) => apply(bytes), [...Buffer.from(sample)])));
}

/** Mostly text that stays UTF-8; sometimes any bytes, or a damaged gzip. */
export const mutatedFile = (sample, texts = mutatedText(sample)) =>
  fc.oneof({ weight: 8, arbitrary: texts }, mutatedBytes(sample), mutatedBytes(gzipSync(sample)));

const slotsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...slotsIn(value[key])])
    : [];

const jsonValue = fc.oneof(
  fc.constantFrom(...NUMBERS.map(Number).filter(Number.isFinite)),
  fc.constantFrom(...NUMBERS, ...WORDS),
  fc.jsonValue({ maxDepth: 2 }),
);

/** JSON text that stays well formed, so that it reaches the code behind the parser. */
export function mutatedTree(sample) {
  const edit = fc.tuple(fc.noBias(fc.nat(7)), place, place, jsonValue, fc.constantFrom(...WORDS));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => {
    const holder = JSON.parse(JSON.stringify({ root: sample }));
    for (const [kind, first, second, fresh, name] of edits) {
      const slots = slotsIn(holder);
      const [parent, key] = slots[first % slots.length];
      const alike = slots.map(([its, own]) => its[own]).filter((value) => typeof value === typeof parent[key]);
      const put = (field, value) =>
        Object.defineProperty(parent, field, {
          value: structuredClone(value),
          enumerable: true,
          configurable: true,
        });
      if (kind === 0 && parent !== holder) delete parent[key];
      else if (kind === 1) put(name, parent[key]);
      else put(key, kind < 4 ? alike[second % alike.length] : fresh);
    }
    return JSON.stringify(holder.root);
  });
}

export const mutatedJson = (sample) =>
  fc.oneof({ weight: 4, arbitrary: mutatedTree(sample) }, mutatedText(JSON.stringify(sample)));

/** A format's own pieces in any order. */
export const sentencesOf = (pieces) =>
  fc
    .array(fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...pieces) }, token), { maxLength: 40, size: 'max' })
    .map((parts) => parts.join(''));

/** Well-formed XML of the given elements, nested in any way. */
export function elementsOf(names, attributes) {
  return fc.letrec((tie) => ({
    element: fc
      .tuple(fc.constantFrom(...names), fc.constantFrom('', ...attributes), fc.array(tie('node'), { maxLength: 4 }))
      .map(([name, attribute, children]) => `<${name} ${attribute}>${children.join('')}</${name}>`),
    node: fc.oneof({ maxDepth: 4 }, fc.constantFrom(...NUMBERS, '7', '2016', '&amp;'), tie('element')),
  })).element;
}

/** A set of files, one of which is damaged. */
export const oneMutated = (files, mutate = mutatedFile) =>
  fc.oneof(
    ...Object.entries(files).map(([name, sample]) =>
      mutate(sample).map((damaged) => ({ ...files, [name]: damaged })),
    ),
  );

/** A CSV file that keeps its header and its shape, so that a damaged cell reaches the SQL behind the reader. */
export function mutatedCells(sample) {
  return fc.tuple(place, place, fc.constantFrom(...NUMBERS, ...WORDS)).map(([row, column, fresh]) => {
    const rows = sample
      .trimEnd()
      .split('\n')
      .map((line) => line.split(','));
    rows[1 + (row % (rows.length - 1))][column % rows[0].length] = `"${fresh.replaceAll('"', '""')}"`;
    return `${rows.join('\n')}\n`;
  });
}
