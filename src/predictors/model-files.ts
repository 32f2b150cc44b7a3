import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Layout } from '../clinical/examples.ts';
import { decodeSafetensors, encodeSafetensors } from '../compute/safetensors.ts';
import { writeAtomically } from '../store/files.ts';
import { refuseNewer } from '../store/formats.ts';
import type { Home } from '../store/home.ts';
import { sha256 } from '../support/bytes.ts';
import { Problem, systemCodeOf } from '../support/problem.ts';
import { parseJson, validate } from '../support/validate.ts';
import { decodeMemory, encodeMemory, type Memory } from './memory.ts';
import { type Card, cardSchema } from './model.ts';
import type { SavedPredictor } from './predictor.ts';
import { typicalInputs } from './scaling.ts';

const FORMAT_VERSION = 1;
const [MANIFEST, WEIGHTS] = ['model.json', 'weights.safetensors'];

const manifestSchema = cardSchema.extend({ settings: z.unknown(), sha256: z.record(z.string(), z.string()) });

/** A version is named after its content, so the same training gives the same name, and damage cannot go unseen. */
const digestOf = (manifest: string) => sha256(manifest).slice(0, 10);

/** Writes a version's folder, whole or not at all, and returns the version. */
export async function saveModel(
  home: Home,
  card: Card,
  { settings, weights }: SavedPredictor,
  memory: Memory,
): Promise<string> {
  const files = Object.entries({ [WEIGHTS]: encodeSafetensors(weights), ...encodeMemory(memory) });
  const manifest = JSON.stringify(
    {
      formatVersion: FORMAT_VERSION,
      ...card,
      typical: typicalInputs(memory.profile),
      settings,
      sha256: Object.fromEntries(files.map(([name, bytes]) => [name, sha256(bytes)])),
    },
    null,
    2,
  );
  const version = `${card.task.id}-${digestOf(manifest)}`;
  await writeFolder(home, version, [[MANIFEST, Buffer.from(manifest)], ...files]);
  return version;
}

async function writeFolder(home: Home, version: string, files: [string, Uint8Array][]): Promise<void> {
  const folder = join(home.models, version);
  if (!existsSync(folder)) {
    return writeAtomically(home.models, (draft) => {
      mkdirSync(draft);
      for (const [name, bytes] of files) writeFileSync(join(draft, name), bytes);
      return version;
    }).catch((error) => {
      // The same training in another process has just finished first.
      if (!['ENOTEMPTY', 'EEXIST'].includes(systemCodeOf(error) ?? '')) throw error;
    });
  }
  // The same name means the same content, so any file that differs is damaged.
  for (const [name, bytes] of files) {
    if (existsSync(join(folder, name)) && readFileSync(join(folder, name)).equals(bytes)) continue;
    await writeAtomically(folder, (draft) => {
      writeFileSync(draft, bytes);
      return name;
    });
  }
}

function damaged(home: Home, version: string, file: string): Problem {
  const path = join(home.models, version, file);
  return new Problem('damaged_data', `${path} is missing or damaged; restore it from a backup, or train again`);
}

function readPart(home: Home, version: string, file: string): Buffer {
  const path = join(home.models, version, file);
  if (!existsSync(path)) throw damaged(home, version, file);
  return readFileSync(path);
}

export function readCard(home: Home, version: string) {
  const text = readPart(home, version, MANIFEST).toString();
  refuseNewer(join(home.models, version, MANIFEST), /"formatVersion":\s*(\d+)/.exec(text)?.[1], FORMAT_VERSION);
  if (!version.endsWith(digestOf(text))) throw damaged(home, version, MANIFEST);
  return validate(manifestSchema, parseJson(text), 'damaged_data');
}

/** A version's card and weights. Its memory is large and seldom needed, so it is read only when asked for. */
export function readModel(
  home: Home,
  version: string,
): { card: Card; saved: SavedPredictor; readMemory(layout: Layout): Memory } {
  const { settings, sha256: digests, ...card } = readCard(home, version);
  const checked = (file: string) => {
    const bytes = readPart(home, version, file);
    if (sha256(bytes) !== digests[file]) throw damaged(home, version, file);
    return bytes;
  };
  return {
    card,
    saved: { settings, weights: decodeSafetensors(checked(WEIGHTS)) },
    readMemory: (layout) => decodeMemory(checked, layout),
  };
}
