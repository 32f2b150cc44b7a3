import { createReadStream, readFileSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { z } from 'zod';
import { quoted } from './format.ts';
import { located, messageOf, Problem, systemCodeOf } from './problem.ts';
import { parseJson, validate } from './validate.ts';

const MAX_WHOLE_FILE_BYTES = 64 << 20;
/** Real records and tables unpack to under 20 times their size, and a gzip bomb to about 1,000 times. */
const MAX_GZIP_RATIO = 200;
/** A file that unpacks to no more than this is harmless at any ratio. */
const SMALL_UNPACKED_BYTES = 1 << 17;
/** The most that one line or one record may hold. The longest PubMed records, by their authors, are about 3 MB. */
export const MAX_RECORD_CHARACTERS = 16 << 20;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** What went wrong with a file, in words that say what to do. Anything unexpected is returned as it is. */
export function fileProblem(path: string, error: unknown): unknown {
  const code = systemCodeOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR') return new Problem('not_found', `${path} does not exist`);
  if (code === 'ENAMETOOLONG' || code === 'ERR_INVALID_ARG_VALUE')
    return new Problem('invalid_input', `${quoted(path)} cannot be the name of a file`);
  if (code === 'EISDIR') return new Problem('invalid_input', `${path} is a folder; name a file`);
  if (code === 'EACCES') return new Problem('invalid_input', `${path} is not readable by this user`);
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    return new Problem('malformed_file', `${path} is not UTF-8 text; save it as UTF-8`);
  }
  if (code?.startsWith('Z_')) {
    return new Problem(
      'malformed_file',
      `${path} is cut off or damaged (gzip: ${messageOf(error)}); fetch it again`,
    );
  }
  return error;
}

export function statOf(path: string) {
  try {
    return statSync(path);
  } catch (error) {
    throw fileProblem(path, error);
  }
}

const tooLarge = (path: string, limit: number) =>
  new Problem('too_large', `${path} is larger than the limit of ${limit >> 20} MB`);

/** A small UTF-8 file, whole. */
export function readText(path: string, decoder = utf8): string {
  try {
    if (statSync(path).size > MAX_WHOLE_FILE_BYTES) throw tooLarge(path, MAX_WHOLE_FILE_BYTES);
    return decoder.decode(readFileSync(path));
  } catch (error) {
    throw fileProblem(path, error);
  }
}

export function readJson<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
  const text = readText(path);
  return located(path, () => validate(schema, parseJson(text)));
}

export async function isGzip(path: string): Promise<boolean> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  return buffer[0] === 0x1f && buffer[1] === 0x8b;
}

/** A file's bytes, unpacked if it is gzipped. */
async function* streamBytes(
  path: string,
  chunkSize: number,
  onRead?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  const gunzip = (await isGzip(path)) ? createGunzip({ chunkSize }) : undefined;
  const file = createReadStream(path, { highWaterMark: chunkSize });
  let [reported, unpacked] = [0, 0];
  for await (const chunk of gunzip ? pipeline(file, gunzip, () => {}) : file) {
    unpacked += chunk.length;
    if (gunzip && unpacked > Math.max(SMALL_UNPACKED_BYTES, MAX_GZIP_RATIO * gunzip.bytesWritten)) {
      throw new Problem(
        'too_large',
        `${path} unpacks to over ${MAX_GZIP_RATIO} times its size, as a gzip bomb does; if you trust it, unpack it first`,
      );
    }
    yield chunk;
    onRead?.(file.bytesRead - reported);
    reported = file.bytesRead;
  }
}

/** Reads a gzipped file to its end, for readers that take a cut-off one for a short one and unpack any amount. */
export async function checkWhole(path: string): Promise<void> {
  try {
    if (await isGzip(path)) for await (const _ of streamBytes(path, 1 << 20));
  } catch (error) {
    throw fileProblem(path, error);
  }
}

/** A UTF-8 file of any size, plain or gzipped, piece by piece. `onRead` is told of bytes as they leave the disk. */
export async function* streamText(path: string, onRead?: (bytes: number) => void): AsyncGenerator<string> {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true });
    for await (const chunk of streamBytes(path, 1 << 16, onRead)) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw fileProblem(path, error);
  }
}

/** As `streamText`, for a reader that keeps what it reads. */
export async function* streamSmallText(path: string, limit = MAX_WHOLE_FILE_BYTES): AsyncGenerator<string> {
  if (statOf(path).size > limit) throw tooLarge(path, limit);
  let length = 0;
  for await (const chunk of streamText(path)) {
    length += chunk.length;
    if (length > limit) throw tooLarge(path, limit);
    yield chunk;
  }
}

/** A problem that arose in reading a file, with the file named once. */
export function inFile(path: string, error: unknown): unknown {
  return error instanceof Problem && !error.message.startsWith(path) ? error.at(path) : error;
}

export interface Line {
  text: string;
  /** Counted from 1. */
  number: number;
  /** The text ends here with no line ending, as it would if it were cut off. */
  unfinished?: true;
}

/** Splits on any line ending. Unlike node:readline, it gives up on an endless line before memory does. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<Line> {
  let [rest, number, afterReturn] = ['', 0, false];
  for await (const chunk of chunks) {
    if (chunk === '') continue;
    const lines = (afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk).split(/\r\n|\r|\n/);
    afterReturn = chunk.endsWith('\r');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    for (const text of lines) yield { text, number: ++number };
    if (rest.length > MAX_RECORD_CHARACTERS) {
      throw new Problem(
        'too_large',
        `line ${number + 1} is longer than the limit of ${MAX_RECORD_CHARACTERS >> 20} MB`,
      );
    }
  }
  if (rest !== '') yield { text: rest, number: number + 1, unfinished: true };
}

/** The lines of a file that hold more than spaces. */
export async function* filledLinesOf(path: string, chunks = streamText(path)): AsyncGenerator<Line> {
  try {
    for await (const line of linesOf(chunks)) if (line.text.trim() !== '') yield line;
  } catch (error) {
    throw inFile(path, error);
  }
}
