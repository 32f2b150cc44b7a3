import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Examples } from '../clinical/examples.ts';
import { decodeSafetensors, encodeSafetensors } from '../compute/safetensors.ts';
import type { Predictor, SavedPredictor } from '../predictors/predictor.ts';
import { writeAtomically } from '../store/files.ts';
import type { Home } from '../store/home.ts';
import { bytesOf, sha256 } from '../support/bytes.ts';

/** Raise it when a step's result or its stored form changes. */
const FORMAT_VERSION = 1;

/**
 * A study's finished steps, so that one which was interrupted goes on where it stopped. Its folder is named after
 * everything that decides the results, so changed data or options never meet old steps.
 */
export class Notebook {
  readonly folder: string;

  constructor(home: Home, study: string, inputs: unknown) {
    this.folder = join(
      home.root,
      'studies',
      `${study}-${sha256(JSON.stringify([FORMAT_VERSION, inputs])).slice(0, 10)}`,
    );
  }

  async bytes(name: string, work: () => Promise<Uint8Array>): Promise<Buffer> {
    if (!existsSync(join(this.folder, name))) {
      const made = await work();
      await writeAtomically(this.folder, (draft) => {
        writeFileSync(draft, made);
        return name;
      });
    }
    return readFileSync(join(this.folder, name));
  }

  /** A trained predictor, as it is saved. */
  async model(name: string, train: () => Promise<Predictor>): Promise<SavedPredictor> {
    let training: Promise<SavedPredictor> | undefined;
    const saved = () => (training ??= train().then((predictor) => predictor.save()));
    const weights = await this.bytes(`${name}.safetensors`, async () => encodeSafetensors((await saved()).weights));
    return {
      weights: decodeSafetensors(weights),
      settings: await this.step(name, async () => (await saved()).settings),
    };
  }

  /** The result always passes through JSON, so a first run and a resumed one give the same. NaN becomes null. */
  async step<Result>(name: string, work: () => Result | Promise<Result>): Promise<Result> {
    return JSON.parse(
      String(await this.bytes(`${name}.json`, async () => Buffer.from(JSON.stringify(await work())))),
    );
  }
}

/** What tells these examples from any others. */
export const digestsOf = (...parts: Examples[]) =>
  parts.flatMap(({ hourly, treatment, outcomes }) =>
    [hourly, treatment, outcomes].map((array) => sha256(bytesOf(array))),
  );
