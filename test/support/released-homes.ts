import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Sqlite from 'better-sqlite3';
import { AnamnesisClient } from '../../src/client/index.ts';
import { sha256 } from '../../src/support/bytes.ts';
import { scratch, serve } from './harness.ts';

const FOLDER = fileURLToPath(new URL('../homes', import.meta.url));

export const RELEASES = readdirSync(FOLDER).flatMap((name) => /^(.*)\.tar\.gz$/.exec(name)?.[1] ?? []);

/** A copy of the home that a release made, with what that release answered. See homes/make.spec.ts. */
export function releasedHome(release = '0.1.0') {
  const folder = scratch();
  execFileSync('tar', ['-xzf', join(FOLDER, `${release}.tar.gz`), '-C', folder]);
  return { home: join(folder, 'home'), ...JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')) };
}

export async function serveWithClient(home, key?) {
  const server = await serve(home);
  return { ...server, client: new AnamnesisClient({ url: server.printed.url, key }) };
}

export function inDatabase(path, work) {
  const database = new Sqlite(path, { fileMustExist: true });
  try {
    return work(database);
  } finally {
    database.close();
  }
}

/** The digest of every file under a folder, by its path there. */
export const contentsOf = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((path) => [path.slice(folder.length + 1), sha256(readFileSync(path))]),
  );
