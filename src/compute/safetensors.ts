import { z } from 'zod';
import { aligned, bytesOf, sha256 } from '../support/bytes.ts';
import { shortened } from '../support/limits.ts';
import { Problem } from '../support/problem.ts';
import { parseJson, validate } from '../support/validate.ts';

export interface Weight {
  shape: number[];
  data: Float32Array;
}

export type Weights = Record<string, Weight>;

/** One digest of the chosen weights' names, shapes and values. */
export function digestOfWeights(weights: Weights, isChosen: (name: string) => boolean): string {
  const names = Object.keys(weights).filter(isChosen).sort();
  return sha256(
    names.map((name) => `${name} ${weights[name]!.shape} ${sha256(bytesOf(weights[name]!.data))}`).join('\n'),
  );
}

/** A header takes about 100 bytes for each tensor. */
const MAX_HEADER_BYTES = 16 << 20;

const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int().nonnegative()),
  data_offsets: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
});

/** The safetensors format: an 8-byte header length, a JSON header, then the raw little-endian data. */
export function encodeSafetensors(weights: Weights): Buffer {
  let end = 0;
  const entries = Object.entries(weights).map(([name, { shape, data }]) => {
    end += data.byteLength;
    return [name, { dtype: 'F32', shape, data_offsets: [end - data.byteLength, end] }];
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const data = Object.values(weights).map((weight) => bytesOf(weight.data));
  return Buffer.concat([bytesOf(BigUint64Array.of(BigInt(header.length))), header, ...data]);
}

/** Reads the float32 tensors. Checkpoints also carry integer buffers, such as position ids, which are skipped. */
export function decodeSafetensors(file: Buffer): Weights {
  const start = file.length < 8 ? Infinity : 8 + Number(file.readBigUInt64LE());
  if (start > Math.min(file.length, MAX_HEADER_BYTES))
    throw new Problem('damaged_data', 'not a safetensors file, or cut off');
  const { __metadata__, ...header } = validate(
    z.looseObject({}),
    parseJson(file.toString('utf8', 8, start)),
    'damaged_data',
  );
  const weights: Weights = {};
  let unclaimed = file.length - start;
  for (const [name, entry] of Object.entries(validate(z.record(z.string(), entrySchema), header, 'damaged_data'))) {
    if (entry.dtype !== 'F32') continue;
    const bytes = file.subarray(start + entry.data_offsets[0], start + entry.data_offsets[1]);
    if (bytes.length !== entry.shape.reduce((size, axis) => size * axis, 4)) {
      throw new Problem('damaged_data', `the file is cut off in tensor ${shortened(name)}`);
    }
    // Each tensor is copied, so a small file whose tensors shared their bytes could fill the memory.
    unclaimed -= bytes.length;
    if (unclaimed < 0) throw new Problem('damaged_data', `tensor ${shortened(name)} overlaps another`);
    weights[name] = { shape: entry.shape, data: new Float32Array(aligned(bytes)) };
  }
  return weights;
}
