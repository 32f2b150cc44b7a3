import { copyFileSync, existsSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { z } from 'zod';
import { sha256OfFile } from '../support/bytes.ts';
import { Problem, systemCodeOf } from '../support/problem.ts';
import type { Progress } from '../support/progress.ts';
import { connect, isWhole } from './database.ts';
import { damagedFile, isCorruption } from './faults.ts';
import { makePrivateFolder, writeAtomically } from './files.ts';
import { readVersioned } from './formats.ts';
import { type Home, homeAt } from './home.ts';
import { refuseNewerRecords } from './records.ts';
import { settingsPath } from './settings.ts';

const FORMAT_VERSION = 1;
const MANIFEST = 'backup.json';
const insideHome = z
  .string()
  .regex(/^(anamnesis\.json|(records|corpus|indexes|models|cohorts)(\/[^./\\][^/\\]*)+)$/, 'not a file of a home');
const manifestSchema = z.object({
  formatVersion: z.int(),
  createdAt: z.string(),
  files: z.array(z.object({ path: insideHome, sha256: z.string() })),
});
export type Manifest = z.output<typeof manifestSchema>;

const isDatabase = (path: string) => path.endsWith('.db');
const isTransient = (path: string) =>
  path.split(sep).some((part) => part.startsWith('.')) || /\.db-(wal|shm|journal)$|\.head\.\d+$/.test(path);

/** What refers comes before what it refers to, which is only ever added: so a copy in this order lacks nothing. */
function* filesOf(home: Home): Generator<string> {
  if (existsSync(settingsPath(home))) yield settingsPath(home);
  for (const folder of [home.records, home.corpus, home.indexes, home.models, home.cohorts].filter((path) =>
    existsSync(path),
  )) {
    const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => !isTransient(name));
    for (const name of names.sort())
      if (statSync(join(folder, name), { throwIfNoEntry: false })?.isFile()) yield join(folder, name);
  }
}

/** Names the first database of the home that is damaged. */
export function checkDatabases(home: Home): void {
  for (const file of filesOf(home)) if (isDatabase(file) && !isWhole(file)) throw damagedFile(file);
}

/** SQLite's own copy, in one step: it reads one moment of the source, and others may have either end open. */
async function copyDatabase(from: string, to: string): Promise<void> {
  const source = connect(from);
  await source.backup(to, { progress: () => 2 ** 31 - 1 }).finally(() => source.close());
}

export async function writeBackup(home: Home, destination: string, progress: Progress): Promise<Manifest> {
  if (existsSync(destination)) throw new Problem('already_exists', `${destination} exists; name a new folder`);
  const manifest: Manifest = { formatVersion: FORMAT_VERSION, createdAt: new Date().toISOString(), files: [] };
  progress.step('Copying files', [...filesOf(home)].length);
  await writeAtomically(dirname(destination), async (draft) => {
    for (const file of filesOf(home)) {
      const path = relative(home.root, file);
      const copy = join(draft, path);
      makePrivateFolder(dirname(copy));
      try {
        if (isDatabase(file)) await copyDatabase(file, copy);
        else copyFileSync(file, copy);
        manifest.files.push({ path: path.replaceAll(sep, '/'), sha256: await sha256OfFile(copy) });
      } catch (error) {
        // An index that a refresh has just replaced is rebuilt when needed.
        if (systemCodeOf(error) !== 'ENOENT' || !file.startsWith(home.indexes)) throw error;
      }
      progress.advance();
    }
    if (manifest.files.length === 0)
      throw new Problem('not_found', `${home.root} holds nothing to back up; name the right --home`);
    writeFileSync(join(draft, MANIFEST), JSON.stringify(manifest, null, 2));
    return basename(destination);
  });
  return manifest;
}

export const holdsData = (home: Home) => [...filesOf(home)].some((file) => file !== settingsPath(home));

export async function checkedManifest(folder: string): Promise<Manifest> {
  const manifest = readVersioned(join(folder, MANIFEST), manifestSchema, FORMAT_VERSION);
  for (const { path, sha256 } of manifest.files) {
    if (existsSync(join(folder, path)) && (await sha256OfFile(join(folder, path))) === sha256) continue;
    throw new Problem('damaged_data', `${join(folder, path)} is missing or damaged, so nothing was restored`);
  }
  refuseNewerRecords(homeAt(folder));
  return manifest;
}

/** Copies a checked backup into a home, what is referred to first. `prepare` may change a database before it goes in. */
export async function copyBack(
  folder: string,
  { files }: Manifest,
  home: Home,
  prepare: (path: string, copy: string) => void,
): Promise<void> {
  for (const { path } of files.toReversed()) {
    const target = join(home.root, path);
    await writeAtomically(dirname(target), async (draft) => {
      copyFileSync(join(folder, path), draft);
      prepare(path, draft);
      if (!isDatabase(path) || !existsSync(target)) return basename(target);
      // A running server has it open, so its pages are replaced and not the file, unless that is past opening.
      return copyDatabase(draft, target).then(
        () => undefined,
        (error) => {
          if (!isCorruption(error)) throw error;
          for (const part of ['', '-wal', '-shm'])
            if (existsSync(target + part)) renameSync(target + part, `${target}${part}.damaged`);
          return basename(target);
        },
      );
    });
  }
}
