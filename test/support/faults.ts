import { join } from 'node:path';
import { expect } from 'vitest';
import { cliJson, fileWith, jsonLines } from './harness.ts';
import { inventedPapers } from './invented.ts';
import { inDatabase } from './released-homes.ts';

export const [NETWORK, TREES] = ['icu-needs-847b584d00', 'icu-needs-f0622dc1c6'];
export const TRAIN = ['train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '1'];
export const importOf = (folder, name) => ['cohort', 'import', folder, '--format', 'physionet2019', '--name', name];
export const papersFile = (count, firstPmid) =>
  fileWith('papers.jsonl', jsonLines(inventedPapers(count, firstPmid)));
export const createKey = (name) => ['key', 'create', name, '--role', 'clinician'];
export const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });
export const activeIn = async (home) =>
  (await cliJson(home, ['model', 'list'])).find(({ active }) => active).version;

/** All that a user can list in a home. */
export async function holdingsOf(home) {
  const holdings = [];
  for (const command of ['cohort list', 'model list', 'corpus status', 'audit verify'])
    holdings.push(await cliJson(home, command.split(' ')));
  return holdings;
}

export const storedIds = (home) =>
  inDatabase(join(home, 'records', 'records.db'), (database) =>
    database.prepare('SELECT id FROM predictions ORDER BY seq').pluck().all(),
  );
