import { oneLine } from '../../support/format.ts';
import { checkCount } from '../../support/limits.ts';
import { located, Problem } from '../../support/problem.ts';
import { MAX_RECORD_CHARACTERS } from '../../support/text-file.ts';
import { MAX_RECORD_PARTS } from './entry.ts';

/** A record of a tagged text format, MEDLINE or RIS, as it is read. */
export class TaggedRecord {
  private readonly fields = new Map<string, string[]>();
  private latest: string[] = [];
  private size = 0;
  private lineCount = 0;

  constructor(readonly line: number) {}

  get position(): string {
    return `line ${this.line}`;
  }

  add(tag: string, value: string): void {
    this.latest = this.fields.get(tag) ?? [];
    this.fields.set(tag, this.latest);
    this.latest.push('');
    this.continueWith(value);
  }

  continueWith(text: string): void {
    this.size += text.length + 1;
    if (this.size > MAX_RECORD_CHARACTERS) {
      throw new Problem(
        'too_large',
        `${this.position}: the record is over the limit of ${MAX_RECORD_CHARACTERS >> 20} MB`,
      );
    }
    located(
      () => this.position,
      () => checkCount(++this.lineCount, MAX_RECORD_PARTS, 'lines in the record'),
    );
    this.latest[this.latest.length - 1] += `\n${text}`;
  }

  has(tag: string): boolean {
    return this.fields.has(tag);
  }

  /** Every value of the tags, each on one line. */
  all(...tags: string[]): string[] {
    return this.raw(...tags)
      .map(oneLine)
      .filter(Boolean);
  }

  /** Every line of every value, for fields whose continuation lines are further values. */
  lines(tag: string): string[] {
    return this.raw(tag)
      .flatMap((value) => value.split('\n').map(oneLine))
      .filter(Boolean);
  }

  first(...tags: string[]): string | undefined {
    return this.all(...tags)[0];
  }

  private raw(...tags: string[]): string[] {
    return tags.flatMap((tag) => this.fields.get(tag) ?? []);
  }
}
