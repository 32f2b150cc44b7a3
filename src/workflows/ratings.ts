import { existsSync, writeFileSync } from 'node:fs';
import { format, parse, resolve } from 'node:path';
import { makeSheet, type RatedCase, readRaters, sheetKeySchema } from '../evidence/evaluation/rating-sheet.ts';
import { scoreRatings } from '../evidence/evaluation/ratings.ts';
import { rankedIds } from '../evidence/retrieve.ts';
import type { Resampling } from '../stats/bootstrap.ts';
import { Random } from '../stats/random.ts';
import { readVersioned } from '../store/formats.ts';
import { remember } from '../support/collections.ts';
import { Problem } from '../support/problem.ts';
import { withLibrary } from './evidence.ts';
import { type CaseRequest, casesFor, eachSystem } from './retrieval-cases.ts';
import type { Workspace } from './workspace.ts';

const KEY_FORMAT = 1;

/** Writes a blinded sheet for raters, and beside it the key that unblinds it. */
export async function writeSheet(workspace: Workspace, request: CaseRequest & { sheet: string }) {
  const { dir, name } = parse(request.sheet);
  const files = { sheet: request.sheet, key: format({ dir, name, ext: '.key.json' }) };
  const taken = Object.values(files).find(existsSync);
  if (taken)
    throw new Problem('already_exists', `${taken} exists, and ratings may depend on it; choose another name`);
  return withLibrary(workspace, async (library) => {
    const { byVersion } = await casesFor(workspace, request);
    const cases = new Map<string, RatedCase>();
    await eachSystem(workspace, request, byVersion, async (system, searched, asked) => {
      for (const { question, ...one } of asked) {
        const { drivers, lists } = remember(
          cases,
          one.query,
          (): RatedCase => ({ ...one, drivers: [], lists: {} }),
        );
        // Every version's findings are shown, or the sheet would favour the first.
        drivers.push(
          ...question.drivers.filter(({ concept }) => !drivers.some((shown) => shown.concept === concept)),
        );
        lists[system.name] = (await rankedIds(searched, question)).merged;
        workspace.progress.advance();
      }
    });
    const { csv, key } = makeSheet(
      [...cases.values()],
      request.k,
      (id) => library.corpus.get(id).paper,
      new Random(request.seed),
    );
    const rows = Object.keys(key.items).length;
    if (rows === 0)
      throw new Problem('insufficient_data', 'No paper was cited for these patients, so there is nothing to rate');
    // Both hold patients' findings or what leads to them.
    writeFileSync(files.key, JSON.stringify({ formatVersion: KEY_FORMAT, ...key }), { mode: 0o600 });
    writeFileSync(files.sheet, csv, { mode: 0o600 });
    return { ...files, cases: cases.size, rows };
  });
}

export function evaluateRatings({
  sheets,
  key: keyFile,
  draws,
  seed,
}: { sheets: string[]; key: string } & Resampling) {
  const repeated = sheets.find((path, i) => sheets.findIndex((other) => resolve(other) === resolve(path)) < i);
  if (repeated) throw new Problem('invalid_input', `${repeated} is named twice, and would agree with itself`);
  const key = readVersioned(keyFile, sheetKeySchema, KEY_FORMAT);
  return scoreRatings(
    key,
    sheets.flatMap((path) => readRaters(path, key)),
    { draws, seed },
  );
}
