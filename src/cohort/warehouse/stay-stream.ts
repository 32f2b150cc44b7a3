import { variableNamed } from '../../clinical/catalogue.ts';
import { spread } from '../../clinical/intervals.ts';
import { MAX_HOUR, StayBuilder, sourcesAbsentFrom } from '../../clinical/stay.ts';
import { converter } from '../../clinical/units.ts';
import type { Source, Variable } from '../../clinical/variable.ts';
import { quoted } from '../../support/format.ts';
import { checkCount } from '../../support/limits.ts';
import type { ReadStay } from '../source.ts';
import { listOf, type Warehouse } from './warehouse.ts';

/** An interval gives a reading for each hour, so a small table could fill the memory. */
const MAX_READINGS = 3_000_000;

interface StayRow {
  stay: number;
  stayId: string;
  patientId: string;
  length: number | null;
  year: number | null;
  day: number | null;
  site: string | null;
  race: string | null;
  recorded: Source[] | null;
}

/** A variable in one unit. */
interface Kind {
  variable: Variable;
  convert(value: number): number;
}

/** Gathers one stay's events. */
class Gatherer {
  private readonly builder = new StayBuilder();
  private readonly stated = new Set<string>();
  private lastHour = 0;
  private readings = 0;
  private readonly things: string;

  constructor(readonly row: StayRow) {
    this.things = `readings in the stay ${quoted(row.stayId)}`;
  }

  add({ variable, convert }: Kind, given: number, hour: number | null, until: number | null): void {
    const value = convert(given);

    // A wide table repeats a fact such as age on every row. Weight does change.
    if (hour === null || (variable.constant && variable.stream === 'treatment')) {
      if (!this.stated.has(variable.id)) this.builder.state(variable, value);
      this.stated.add(variable.id);
    } else {
      spread(variable, { value, hour, until }, this.row.length ?? MAX_HOUR, (at, part) =>
        this.observe(variable, at, part),
      );
    }
  }

  private observe(variable: Variable, hour: number, value: number): void {
    checkCount(++this.readings, MAX_READINGS, this.things);
    this.builder.observe(variable, hour, value);
    if (hour > this.lastHour) this.lastHour = hour;
  }

  finish(marked: Set<Source>): ReadStay {
    const { stayId, patientId, length, year, day, site, race, recorded } = this.row;
    const span = { from: 0, to: length ?? this.lastHour };
    const stay = this.builder.build({
      stayId,
      patientId,
      year: year ?? undefined,
      day: day ?? undefined,
      site: site ?? undefined,
      race: race ?? undefined,
      span,
    });
    const unrecorded = sourcesAbsentFrom(stay, marked).filter((source) => !recorded?.includes(source));
    return { stay: { ...stay, unrecorded }, setAside: this.builder.setAside };
  }
}

async function kindsIn(warehouse: Warehouse): Promise<Kind[]> {
  await warehouse.run(`CREATE TABLE kinds AS SELECT (row_number() OVER (ORDER BY variable, unit) - 1)::INTEGER AS kind, *
    FROM (SELECT DISTINCT variable, unit FROM events)`);
  const rows = await warehouse.rows<{ variable: string; unit: string | null }>('FROM kinds ORDER BY kind');
  return rows.map(({ variable: id, unit }) => {
    const variable = variableNamed(id);
    return { variable, convert: converter(variable, unit ?? undefined) };
  });
}

/** Where the user vouches for a source, a stay has it if any stay of its site and year does. */
async function vouchFor(
  warehouse: Warehouse,
  sources: Source[],
  kinds: Kind[],
  marked: Set<Source>,
): Promise<void> {
  for (const source of sources) {
    const ids = kinds.flatMap(({ variable }) =>
      variable.source === source && !marked.has(source) ? variable.id : [],
    );
    await warehouse.run(
      `INSERT INTO recorded SELECT stay, '${source}' FROM stays
       QUALIFY bool_or(stay IN (SELECT stay FROM recorded WHERE source = '${source}'
         UNION SELECT stay FROM events WHERE variable IN (${listOf([...ids, ''])}))) OVER (PARTITION BY site, year)`,
    );
  }
}

/** Every stay in turn. DuckDB sorts the events, on disk if need be, so only one stay is in memory at a time. */
export async function* streamStays(warehouse: Warehouse, marked: Set<Source>): AsyncGenerator<ReadStay> {
  const kinds = await kindsIn(warehouse);
  await vouchFor(warehouse, warehouse.reading.absentMeansNone ?? [], kinds, marked);
  // Shifted dates show in a year that is absent or not their own, and give no day.
  const rows = await warehouse.rows<StayRow>(
    `SELECT stay, stay_id AS stayId, coalesce(patient_id, stay_id) AS patientId, length, year, site, race, recorded,
       CASE WHEN year = year(to_timestamp(admitted)) THEN floor(admitted / 86400)::INTEGER END AS day
     FROM stays LEFT JOIN (SELECT stay, list(DISTINCT source) AS recorded FROM recorded GROUP BY stay) USING (stay)
     ORDER BY stay`,
  );
  if (rows.length === 0) return;
  const events = await warehouse.connection.stream(
    `SELECT stay, kind, value, hour, until FROM events
     JOIN kinds ON kinds.variable = events.variable AND kinds.unit IS NOT DISTINCT FROM events.unit
     ORDER BY stay, kind, hour, value`,
  );
  let next = 0;
  let gatherer = new Gatherer(rows[next++]!);
  for await (const chunk of events) {
    const [stays, kindOf, values, hours, untils] = chunk.getColumns() as number[][];
    for (let i = 0; i < stays!.length; i++) {
      while (gatherer.row.stay !== stays![i]) {
        yield gatherer.finish(marked);
        gatherer = new Gatherer(rows[next++]!);
      }
      gatherer.add(kinds[kindOf![i]!]!, values![i]!, hours![i]!, untils![i]!);
    }
  }
  yield gatherer.finish(marked);
  for (const row of rows.slice(next)) yield new Gatherer(row).finish(marked);
}
