import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';

/** The bytes of a typed array, without a copy. */
export function bytesOf(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

/** A copy that starts at offset zero, as a typed array of wider elements needs. */
export function aligned(bytes: Uint8Array): ArrayBuffer {
  return new Uint8Array(bytes).buffer;
}

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path, { highWaterMark: 1 << 20 }), hash);
  return hash.digest('hex');
}

/** A short digest of more lines than could be held at once. */
export function digestOfLines(heading: string, ...parts: Iterable<string>[]): string {
  const hash = createHash('sha256').update(heading);
  for (const part of parts) for (const line of part) hash.update(`${line}\n`);
  return hash.digest('hex').slice(0, 16);
}
