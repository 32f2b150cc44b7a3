import { Problem } from './problem.ts';

const LONGEST_MESSAGE = 500;

/** Refuses a count that is over its limit. `things` is in the plural. */
export function checkCount(count: number, limit: number, things: string): void {
  if (count > limit)
    throw new Problem('too_large', `there are more ${things} than the limit of ${limit.toLocaleString('en')}`);
}

/** Refuses a text with too many of a character that makes a parser allocate, before any parser sees it. */
export function checkMarks(text: string, mark: string, limit: number, things: string): void {
  if (text.length <= limit) return;
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) checkCount(++count, limit, things);
}

/** A message that may quote any amount of its input. */
export function shortened(message: string): string {
  return message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;
}
