import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { bytesOf } from '../../support/bytes.ts';
import { Problem } from '../../support/problem.ts';
import { fileProblem } from '../../support/text-file.ts';

/** MedCPT's vectors have 768. */
const MAX_COLUMNS = 16_384;

/** A float32 matrix in NumPy's .npy format, read a row at a time. */
export class NpyMatrix {
  readonly rows: number;
  readonly columns: number;
  private readonly descriptor: number;
  private readonly start: number;

  constructor(path: string) {
    try {
      this.descriptor = openSync(path, 'r');
    } catch (error) {
      throw fileProblem(path, error);
    }
    const refuse = (why: string) => {
      this.close();
      return new Problem('malformed_file', `${path}: ${why}`);
    };
    const head = Buffer.alloc(4096);
    const stats = fstatSync(this.descriptor);
    if (stats.isFile()) readSync(this.descriptor, head, 0, head.length, 0);
    if (head.toString('latin1', 0, 6) !== '\x93NUMPY')
      throw refuse('this is not a NumPy .npy file; download it again');
    this.start = head[6] === 1 ? 10 + head.readUInt16LE(8) : 12 + head.readUInt32LE(8);
    const header = head.toString('latin1', 0, this.start);
    const shape = /'shape': *\((\d+), *(\d+),? *\)/.exec(header);
    if (!shape || !/'descr': *'<f4'/.test(header) || !/'fortran_order': *False/.test(header)) {
      throw refuse('it must hold a matrix of little-endian float32, in C order');
    }
    [this.rows, this.columns] = [Number(shape[1]), Number(shape[2])];
    if (this.columns < 1 || this.columns > MAX_COLUMNS)
      throw refuse(`a vector must have 1 to ${MAX_COLUMNS} numbers, not ${this.columns}`);
    if (stats.size < this.start + 4 * this.rows * this.columns) {
      throw refuse('the file is cut off; download it again');
    }
  }

  row(index: number): Float32Array {
    const vector = new Float32Array(this.columns);
    readSync(this.descriptor, bytesOf(vector), 0, vector.byteLength, this.start + index * vector.byteLength);
    return vector;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
