import { messageOf, Problem, systemCodeOf } from '../support/problem.ts';

export const isCorruption = (error: unknown) => /^SQLITE_(NOTADB|CORRUPT)/.test(systemCodeOf(error) ?? '');
export const isBusy = (error: unknown) => /^SQLITE_BUSY/.test(systemCodeOf(error) ?? '');

export const damagedFile = (path: string) =>
  new Problem('damaged_data', `${path} is damaged; restore it from a backup`);

/** What a fault of the disk or of a database means to the user. Nothing for any other error. */
export function storageProblemOf(error: unknown): Problem | undefined {
  if (error instanceof Problem) return undefined;
  // DuckDB's errors have no code, only the system's words.
  const [words] = /No space left on device|Disk quota exceeded|File too large/.exec(messageOf(error)) ?? [];
  const code = words ?? systemCodeOf(error) ?? '';
  const mend = 'make room and try again';
  if (words || /^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)$/.test(code))
    return new Problem('storage_full', `The disk is full, or a quota or size limit is reached (${code}); ${mend}`);
  // SQLite reports a quota, and a full disk under its shared memory, as it does a failing disk.
  if (/^SQLITE_IOERR(_(WRITE|SHMSIZE|SHMOPEN|FSYNC|TRUNCATE))?$/.test(code))
    return new Problem('storage_full', `A write failed (${code}): the disk may be full or failing; ${mend}`);
  if (isCorruption(error)) return damagedFile('A database of this home');
  return isBusy(error) ? new Problem('busy', 'The database is busy; try again shortly') : undefined;
}
