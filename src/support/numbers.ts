import { quoted } from './format.ts';
import { Problem } from './problem.ts';

export type DecimalMark = '.' | ',';

/** What people and programs write for "no value", in lower case. */
export const BLANKS = ['', 'nan', 'na', 'n/a', '#n/a', 'null', 'none', '-', '.', '\\n'];
const blanks = new Set(BLANKS);

/** Spaces and apostrophes between groups of digits, in a syntax that DuckDB reads too. */
export const GROUP_SPACES = "[ '’\u00a0\u202f]";
const SPACED_GROUPS = new RegExp(`(?<=\\d)${GROUP_SPACES}(?=\\d{3}(\\D|$))`, 'g');

const WITH_POINT = /^[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)$/i;
const WITH_COMMA = /^[-+]?((\d+(,\d*)?|,\d+)(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$/i;
const WHOLE = /^[-+]?\d+$/;

const bare = (cell: string) => cell.replace('−', '-').replace(SPACED_GROUPS, '');

/**
 * Tells which decimal mark a cell uses, or nothing if it is no number. Whether 1,250 is one and a quarter is decided
 * by the table's other cells, and refused where they do not tell.
 */
export function markFinder(
  allCells: () => string[],
  stated?: DecimalMark,
): (cell: string) => DecimalMark | undefined {
  let seen: Record<DecimalMark, boolean> | undefined;
  const survey = () => {
    const cells = allCells().map(bare);
    return {
      '.': cells.some((cell) => WITH_POINT.test(cell) && !WITH_COMMA.test(cell)),
      ',': cells.some((cell) => WITH_COMMA.test(cell) && !WITH_POINT.test(cell)),
    };
  };
  return (cell) => {
    const text = bare(cell);
    if (!WITH_POINT.test(text)) return WITH_COMMA.test(text) ? ',' : undefined;
    if (!WITH_COMMA.test(text) || !/[.,]/.test(text)) return '.';
    if (stated) return stated;
    seen ??= survey();
    if (seen['.'] !== seen[',']) return seen['.'] ? '.' : ',';
    if (text.includes('.')) return '.';
    throw new Problem('malformed_file', `the comma in ${cell} may mark decimals or thousands; use a decimal point`);
  };
}

export function notANumber(cell: string): Problem {
  return new Problem('malformed_file', `${quoted(cell)} is not a number; write a number, or leave the cell empty`);
}

/** Reads a table's numbers, giving NaN for a blank. */
export function numberReader({ rows }: { rows: { cells: string[] }[] }): (cell: string) => number {
  const markOf = markFinder(() => rows.flatMap(({ cells }) => cells));
  return (cell) => {
    if (cell === 'NaN' || cell === '') return Number.NaN;
    // Nearly every cell is one of these, and can be read in only one way.
    if (WHOLE.test(cell) || /^-?\d+\.\d\d?$/.test(cell)) return Number(cell);
    if (blanks.has(cell.toLowerCase())) return Number.NaN;
    const mark = markOf(cell);
    if (!mark) throw notANumber(cell);
    return Number(
      bare(cell)
        .replaceAll(mark === '.' ? ',' : '.', '')
        .replace(',', '.'),
    );
  };
}
