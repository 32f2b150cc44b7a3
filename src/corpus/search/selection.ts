import type { Era } from '../../clinical/era.ts';
import { sum } from '../../support/collections.ts';
import type { Corpus } from '../corpus.ts';
import type { Population } from '../eligibility.ts';
import type { Scope } from './query.ts';

/** The citable records of one year and population. Every scope is a union of these. */
export interface Stratum {
  year: number | null;
  population: Population;
  keys: Int32Array;
}

/** The studies that may be cited for each kind of patient. */
export const POPULATIONS_FOR: Record<NonNullable<Scope['patient']>, Population[]> = {
  adult: ['any'],
  child: ['any', 'children'],
};

/** Some of an edition's citable records. It copies nothing, so it costs the same whatever their number. */
export class Selection {
  readonly count: number;
  readonly strata: Stratum[];
  private readonly isAdmitted: boolean[];

  private constructor(
    readonly scope: Scope,
    private readonly all: Stratum[],
    /** By key: the record's place in `all`, or -1. */
    private readonly stratumOf: Int16Array,
    admits: (stratum: Stratum, place: number) => boolean,
  ) {
    this.isAdmitted = all.map(admits);
    this.strata = all.filter((_, place) => this.isAdmitted[place]);
    this.count = sum(this.strata.map(({ keys }) => keys.length));
  }

  static ofCitable(corpus: Corpus): Selection {
    const rows = corpus.sql<Omit<Stratum, 'keys'> & { keys: string }>(
      'SELECT year, population, json_group_array(key) AS keys FROM citable GROUP BY year, population',
    );
    const all = Array.from(rows.iterate(), (row) => ({ ...row, keys: new Int32Array(JSON.parse(row.keys)) }));
    const stratumOf = new Int16Array(corpus.lastKey() + 1).fill(-1);
    all.forEach(({ keys }, place) => {
      for (const key of keys) stratumOf[key] = place;
    });
    return new Selection({}, all, stratumOf, () => true);
  }

  has(key: number): boolean {
    const place = this.stratumOf[key] ?? -1;
    return place >= 0 && this.isAdmitted[place]!;
  }

  /** The citable records of a scope. */
  of(scope: Scope): Selection {
    const { era, patient } = scope;
    return new Selection(
      scope,
      this.all,
      this.stratumOf,
      (stratum) =>
        (!era || isIn(era, stratum)) && (!patient || POPULATIONS_FOR[patient].includes(stratum.population)),
    );
  }

  /** Those of these records that are from some years. */
  within(years: Era): Selection {
    return new Selection(this.scope, this.all, this.stratumOf, (own, i) => this.isAdmitted[i]! && isIn(years, own));
  }
}

/** A record without a year counts as of year 0, which no era reaches. */
const isIn = ({ from, to }: Era, { year }: Stratum) => (year ?? 0) >= from && (year ?? 0) <= to;
