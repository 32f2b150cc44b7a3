import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';

/** Enough at once to keep two threads busy. The rest wait where they count against the server's limit. */
const turns = pLimit(4);
const MOST_TURNS_YIELDED = 64;
let connections = 0;

export function noteConnection(): void {
  connections++;
}

/**
 * Runs work that only computes, a few pieces at a time. Node accepts one connection in each turn of its event loop, so
 * those that are waiting come first: otherwise an overloaded server could not even refuse them.
 */
export function inTurn<T>(work: () => Promise<T>): Promise<T> {
  return turns(async () => {
    // The first may come within the present turn, with no chance of a connection before it.
    await setImmediate();
    for (let turn = 0, seen = -1; turn < MOST_TURNS_YIELDED && seen !== connections; turn++) {
      seen = connections;
      await setImmediate();
    }
    return work();
  });
}
