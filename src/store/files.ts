import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { systemCodeOf } from '../support/problem.ts';

const DRAFT = /^\.draft-(\d+)-/;

/** Our folders hold patient data, so only their owner may enter. */
export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

function newDraftIn(folder: string): string {
  makePrivateFolder(folder);
  removeAbandonedDrafts(folder);
  return join(folder, `.draft-${process.pid}-${randomUUID()}`);
}

/** A folder for intermediate files. If its maker dies, the next writer in `folder` removes it. */
export function makeDraftFolder(folder: string): string {
  const draft = newDraftIn(folder);
  makePrivateFolder(draft);
  return draft;
}

/** Gives `work` a hidden name in `folder`, and removes whatever is left under it. */
export function withDraft<T>(folder: string, work: (draft: string) => T): T {
  const draft = newDraftIn(folder);
  try {
    return work(draft);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/**
 * Lets `write` make a file or folder under a hidden name in `folder`, then moves it to the name that `write`
 * returns, if any. A reader sees all of it or none, whenever the process dies.
 */
export async function writeAtomically(
  folder: string,
  write: (draft: string) => string | undefined | Promise<string | undefined>,
): Promise<void> {
  const draft = newDraftIn(folder);
  try {
    const name = await write(draft);
    if (name === undefined) return;
    const path = join(folder, name);
    flush(draft);
    makePrivateFolder(dirname(path));
    renameSync(draft, path);
    flushNames(dirname(path));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Gives a finished file its name, unless another writer got there first. Says whether it did. */
export function moveUnlessTaken(draft: string, path: string): boolean {
  flush(draft);
  try {
    linkSync(draft, path);
    rmSync(draft);
  } catch {
    if (existsSync(path)) return false;
    // Some file systems have no hard links.
    renameSync(draft, path);
  }
  flushNames(dirname(path));
  return true;
}

function flush(path: string): void {
  if (statSync(path).isDirectory()) {
    for (const name of readdirSync(path)) flush(join(path, name));
    flushNames(path);
  } else {
    sync(path, 'r+');
  }
}

/** A new name survives a power cut only once its folder is flushed, which not every system can do. */
function flushNames(folder: string): void {
  try {
    sync(folder, 'r');
  } catch (error) {
    if (!/^(EPERM|EACCES|EISDIR|EINVAL|ENOTSUP)$/.test(systemCodeOf(error) ?? '')) throw error;
  }
}

function sync(path: string, flags: string): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function removeAbandonedDrafts(folder: string): void {
  for (const name of readdirSync(folder)) {
    const writer = DRAFT.exec(name)?.[1];
    if (writer && !isRunning(Number(writer))) rmSync(join(folder, name), { recursive: true, force: true });
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) !== 'ESRCH';
  }
}
