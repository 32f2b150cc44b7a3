import { z } from 'zod';
import { checkCount, checkMarks, shortened } from './limits.ts';
import { Problem, type ProblemCode } from './problem.ts';

const ISSUES_SHOWN = 5;
const MAX_DEPTH = 100;
const MAX_FIELDS = 100_000;
const MAX_JSON_PARTS = 1_000_000;
const MAX_JSON_VALUES = 10_000_000;
/** Each issue takes a hundred times the memory of its value, so a document with more values stops at its first. */
const MOST_VALUES_CHECKED_IN_FULL = 10_000;

/** How many values a document holds. Refuses one so deep that walking or serialising it would overflow the stack. */
function valuesIn(value: unknown, depth = 1): number {
  if (typeof value !== 'object' || value === null) return 1;
  checkCount(depth, MAX_DEPTH, 'levels of nesting');
  if (!Array.isArray(value)) checkCount(Object.keys(value).length, MAX_FIELDS, 'fields in one object');
  let count = 1;
  for (const part of Array.isArray(value) ? value : Object.values(value)) count += valuesIn(part, depth + 1);
  return count;
}

/** Checks a value at a boundary. The error names each wrong field by its path. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  code: ProblemCode = 'invalid_input',
): z.output<Schema> {
  const context: z.core.ParseContextInternal<z.core.$ZodIssue> = {
    abortEarly: valuesIn(value) > MOST_VALUES_CHECKED_IN_FULL,
  };
  const result = schema.safeParse(value, context);
  if (result.success) return result.data;
  const { issues } = result.error;
  const shown = issues
    .slice(0, ISSUES_SHOWN)
    .map(({ path, message }) => (path.length ? `${z.core.toDotPath(path)}: ${message}` : message))
    .map((issue) => shortened(issue));
  if (issues.length > ISSUES_SHOWN) shown.push(`and ${issues.length - ISSUES_SHOWN} more`);
  throw new Problem(code, shown.join('; '));
}

/** JSON.parse, without the excerpt of the text that its message would carry into a log. */
export function parseJson(text: string): unknown {
  for (const mark of '[{:') checkMarks(text, mark, MAX_JSON_PARTS, 'lists, objects or fields');
  checkMarks(text, ',', MAX_JSON_VALUES, 'values');
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new Problem('malformed_json', `not valid JSON${position ? ` ${position}` : ''}`);
  }
}
