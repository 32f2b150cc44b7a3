import { EARLIEST_HOUR } from '../../clinical/intervals.ts';
import { MAX_HOUR } from '../../clinical/stay.ts';
import type { Source } from '../../clinical/variable.ts';
import { quoted } from '../../support/format.ts';
import { shortened } from '../../support/limits.ts';
import { messageOf, Problem } from '../../support/problem.ts';
import type { Reading, StaySource } from '../source.ts';
import { type NumberColumn, numbersIn } from './number-columns.ts';
import { loadSheet, type Sheet, type Wanted } from './sheet.ts';
import { streamStays } from './stay-stream.ts';
import { TimeColumns } from './time-columns.ts';
import { checkUnits } from './unit-check.ts';
import { literal, Warehouse } from './warehouse.ts';

const SCHEMA = `
  CREATE SEQUENCE stay_numbers;
  CREATE TABLE stays (
    stay INTEGER DEFAULT nextval('stay_numbers'), stay_id VARCHAR, patient_id VARCHAR,
    admitted DOUBLE,  -- seconds since 1970
    length DOUBLE,    -- hours; NULL if the record ends with its last event
    year INTEGER, site VARCHAR, race VARCHAR);
  CREATE TABLE events (
    stay INTEGER, variable VARCHAR, value DOUBLE,
    unit VARCHAR,     -- NULL for the catalogue's
    hour DOUBLE,      -- NULL for what is stated of the whole stay
    until DOUBLE);    -- the hour at which an interval ends
  CREATE TABLE recorded (stay INTEGER, source VARCHAR);`;

/** A variable, or a variable with the unit that it comes in. */
export type Target = string | { variable: string; unit?: string };

export const targetOf = (target: Target) => (typeof target === 'string' ? { variable: target } : target);

/**
 * The one event model that every tabular format is mapped onto. A format loads its files, and describes in SQL the
 * stays and events that they hold. The descriptions run, in order, once all files are loaded.
 */
export class Extract {
  readonly unmapped: Record<string, string[]> = {};
  readonly times: TimeColumns;
  /** Sources whose presence the format marks itself. For the others, any event shows it. */
  private readonly marked = new Set<Source>();
  private readonly steps: (() => Promise<unknown>)[] = [];

  constructor(readonly warehouse: Warehouse) {
    this.times = new TimeColumns(warehouse);
  }

  load(files: string | string[], wanted: Wanted): Promise<Sheet> {
    return loadSheet(this.warehouse, files, wanted);
  }

  numbers<Column extends string>(sheet: Sheet, columns: Record<Column, NumberColumn>) {
    return numbersIn(this.warehouse, sheet, columns);
  }

  later(step: string | (() => Promise<unknown>)): void {
    this.steps.push(typeof step === 'string' ? () => this.warehouse.run(step) : step);
  }

  /** `select` gives columns of the stays table, by name. */
  stays(select: string): void {
    this.later(`INSERT INTO stays BY NAME FROM (${select}) ORDER BY stay_id`);
    this.later(() => this.checkStays());
  }

  /** `select` gives stay, variable, value and hour, and may give unit and until. */
  events(select: string): void {
    this.later(`INSERT INTO events BY NAME FROM (${select}) WHERE isfinite(value) AND hour IS NOT NULL`);
  }

  /** What is so of the whole stay: SQL for each variable's value, over rows of `from` that have a stay. */
  facts(from: string, values: Record<string, string>): void {
    for (const [variable, value] of Object.entries(values)) {
      this.later(
        `INSERT INTO events BY NAME FROM (SELECT stay, ${literal(variable)} AS variable, (${value})::DOUBLE AS value FROM ${from}) WHERE value IS NOT NULL`,
      );
    }
  }

  /** The stays with a row in `from` have this source, whether or not the row is of a variable that we read. */
  recorded(source: Source, from?: string): void {
    this.marked.add(source);
    if (from) this.later(`INSERT INTO recorded SELECT DISTINCT stay, '${source}' FROM ${from}`);
  }

  private async checkStays(): Promise<void> {
    const [wrong] = await this.warehouse.rows<{ id: string; fault: string }>(
      `FROM (SELECT coalesce(stay_id, '') AS id, CASE WHEN stay_id IS NULL THEN 'has no id'
         WHEN count(*) OVER (PARTITION BY stay_id) > 1 THEN 'appears twice; give each stay its own id'
         WHEN length < 0 THEN 'ends before it begins; check its dates, and --date-order'
         WHEN length > ${MAX_HOUR} THEN 'is longer than the limit of ${MAX_HOUR} hours; check its dates'
         END AS fault FROM stays) WHERE fault IS NOT NULL ORDER BY id LIMIT 1`,
    );
    if (wrong) throw new Problem('malformed_file', `The stay ${quoted(wrong.id)} ${wrong.fault}`);
  }

  async finish(): Promise<StaySource> {
    const { warehouse } = this;
    warehouse.reading.progress.step('Joining tables', this.steps.length + 1);
    await this.times.settle();
    for (const step of this.steps) {
      await step().catch((error) => {
        throw rangeProblem(error);
      });
      warehouse.reading.progress.advance();
    }
    await checkUnits(warehouse);
    warehouse.reading.progress.advance();
    return {
      count: await warehouse.count('stays'),
      notes: warehouse.notes,
      unmapped: this.unmapped,
      stays: () => streamStays(warehouse, this.marked),
      close: warehouse.close,
    };
  }
}

/** A cell may be a number and yet too large for the year or time that is computed from it. */
function rangeProblem(error: unknown): unknown {
  const [cause] = /^(Conversion|Out of Range) Error.*/.exec(messageOf(error)) ?? [];
  return cause
    ? new Problem('malformed_file', `A year or a time is out of range; check those columns (${shortened(cause)})`)
    : error;
}

/** Makes a reader out of a format's description of its files. */
export function extracted(reading: Reading, describe: (extract: Extract) => Promise<void>): Promise<StaySource> {
  return Warehouse.open(reading, async (warehouse) => {
    await warehouse.run(SCHEMA);
    const extract = new Extract(warehouse);
    await describe(extract);
    return extract.finish();
  });
}

/** SQL for a lookup table of (code, variable, unit). */
export function codeTable(targets: Iterable<[code: string, target: Target]>): string {
  const rows = Array.from(targets, ([code, target]) => {
    const { variable, unit } = targetOf(target);
    return `(${literal(code)}, ${literal(variable)}, ${literal(unit)}::VARCHAR)`;
  });
  return `(VALUES ${rows.join(', ') || '(NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR)'}) AS codes(code, variable, unit)`;
}

/** SQL for the hours from admission of a time in seconds, in a query that has joined the stays table. */
export const hourOf = (seconds: string) => `(${seconds} - admitted) / 3600`;

/** Joins rows that name only a patient to each of that patient's stays in which they fall. */
export function duringStay(patient: string, seconds: string, until = seconds): string {
  return `JOIN stays ON stays.patient_id = ${patient} AND ${until} >= admitted + 3600 * ${EARLIEST_HOUR}
    AND ${seconds} <= admitted + 3600 * coalesce(length, ${MAX_HOUR})`;
}
