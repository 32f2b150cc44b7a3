import { join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { checkDatabases, checkedManifest, copyBack, holdsData, writeBackup } from '../store/backup.ts';
import { storageProblemOf } from '../store/faults.ts';
import { messageOf, Problem } from '../support/problem.ts';
import type { Workspace } from './workspace.ts';

export async function backUp({ home, progress }: Workspace, destination: string) {
  // A copy of a damaged database would pass for a good backup, and in time displace the last real one.
  checkDatabases(home);
  const { createdAt, files } = await writeBackup(home, resolve(destination), progress);
  return { folder: destination, createdAt, files: files.length };
}

/** What a home holds now is first backed up itself, and its API keys stay as they are, so that none comes back to life. */
export async function restore(workspace: Workspace, folder: string, { replace = false, discard = false }) {
  const { home, progress } = workspace;
  const manifest = await checkedManifest(folder);
  const isInUse = holdsData(home);
  if (isInUse && !replace && !discard)
    throw new Problem('already_exists', `${home.root} holds data; restore into a new --home, or pass --replace`);
  let [replaced, keys] = [undefined as string | undefined, [] as unknown[][]];
  if (isInUse && !discard) {
    replaced = join(home.root, 'replaced', new Date().toISOString().replaceAll(':', '-'));
    await writeBackup(home, replaced, progress).catch((error) => {
      // Room or patience mends these, and discarding the home would lose it for nothing.
      if (['storage_full', 'busy'].includes(storageProblemOf(error)?.code ?? '')) throw error;
      throw new Problem(
        'damaged_data',
        `What the home holds now could not be saved first (${messageOf(error)}); pass --discard to go on without`,
      );
    });
    keys = (workspace.existingRecords?.database.prepare('SELECT * FROM api_keys').raw().all() ?? []) as unknown[][];
  }
  await copyBack(folder, manifest, home, (path, copy) => {
    if (path !== 'records/records.db') return;
    const database = new Sqlite(copy);
    for (const key of keys) database.prepare('REPLACE INTO api_keys VALUES (?, ?, ?, ?, ?)').run(key);
    database.close();
  });
  workspace.records.audit.record(() => ({
    kind: 'restore',
    actor: workspace.actor,
    detail: { backupOf: manifest.createdAt, keptReplaced: Boolean(replaced) },
  }));
  return { createdAt: manifest.createdAt, files: manifest.files.length, replaced };
}
