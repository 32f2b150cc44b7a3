import type { z } from 'zod';
import { variableNamed } from '../clinical/catalogue.ts';
import { EARLIEST_HOUR, spread } from '../clinical/intervals.ts';
import { quoted } from '../support/format.ts';
import { checkCount } from '../support/limits.ts';
import { located, Problem } from '../support/problem.ts';
import { validate } from '../support/validate.ts';
import type { CodeMap } from './codes.ts';
import { type Admission, latestAdmission } from './encounter.ts';
import { type ClinicalEvent, givenIn, observedIn } from './events.ts';
import { type Entry, HOUR_MS, namesOf, type Resource, refersTo, SCHEMAS } from './resources.ts';

export interface Site {
  codes: CodeMap;
  icuLocations: string[];
}

/** Each takes far longer to report than a sound resource takes to read. */
const MAX_FAULTS = 20_000;
/** An infusion gives a reading for each hour, so a small bundle could make millions. A request takes fewer still. */
const MAX_READINGS = 200_000;

const placeOf = (type: string, id: unknown) => (typeof id === 'string' ? `${type} ${quoted(id)}` : type);

/** One patient's FHIR resources, read as a stay in the catalogue's terms. */
export class Chart {
  readonly patient: Resource<'Patient'>;
  readonly admission: Admission;
  /** Resources that we would have read, and why we could not. */
  readonly faults: Problem[] = [];

  constructor(
    private readonly entries: Entry[],
    private readonly site: Site,
    encounterId?: string,
  ) {
    const patients = this.all('Patient');
    if (patients.length !== 1)
      throw this.faults[0] ?? new Problem('invalid_input', `Include one Patient, not ${patients.length}`);
    this.patient = patients[0]!;
    const encounters = this.own('Encounter');
    if (this.faults[0]) throw this.faults[0];
    this.admission = latestAdmission(encounters, site.icuLocations, encounterId);
  }

  /** Pages of a search may overlap, so each id is read once. */
  private all<Type extends keyof typeof SCHEMAS>(type: Type): Resource<Type>[] {
    const seen = new Set<unknown>();
    return this.entries.flatMap(({ resource, fullUrl }) => {
      if (resource?.resourceType !== type || (resource.id !== undefined && seen.has(resource.id))) return [];
      seen.add(resource.id);
      return this.attempt(type, resource.id, () => [
        { ...validate<z.ZodType<object>>(SCHEMAS[type], resource), fullUrl } as Resource<Type>,
      ]);
    });
  }

  private own<Type extends 'Encounter' | 'Observation' | 'MedicationAdministration'>(type: Type): Resource<Type>[] {
    const resources = this.all(type);
    const stranger = resources.find(
      ({ subject }) => subject?.reference && !refersTo(subject, 'Patient', this.patient),
    );
    if (stranger)
      throw new Problem(
        'invalid_input',
        `${placeOf(type, stranger.id)} is about another patient; send one patient's resources`,
      );
    return resources;
  }

  private attempt<T>(type: string, id: unknown, read: () => T[]): T[] {
    try {
      return located(() => placeOf(type, id), read);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (this.faults.push(error) > MAX_FAULTS) throw this.faults[0]!.at('Too many resources cannot be read');
      return [];
    }
  }

  hourOf(instant: number): number {
    return (instant - this.admission.start) / HOUR_MS;
  }

  /** Every event, with infusions that still run closed at `now`. */
  events(now: number): ClinicalEvent[] {
    const { codes } = this.site;
    const medications = new Map(
      this.all('Medication').flatMap((one) => namesOf('Medication', one).map((name) => [name, one] as const)),
    );
    const observed = this.own('Observation').flatMap((one) =>
      this.attempt('Observation', one.id, () => observedIn(one, codes)),
    );
    const given = this.own('MedicationAdministration').flatMap((one) =>
      this.attempt('MedicationAdministration', one.id, () => [givenIn(one, medications, codes, now)]),
    );
    const firstGiven = new Map<string, number>();
    for (const { drug, start } of given.flatMap(({ counted }) => counted ?? [])) {
      if (this.hourOf(start) >= EARLIEST_HOUR)
        firstGiven.set(drug, Math.min(start, firstGiven.get(drug) ?? Infinity));
    }
    const count = variableNamed('medication_count');
    const counts = observed.some(({ variable }) => variable === count) ? [] : [...firstGiven.values()];
    return [
      ...observed,
      ...given.flatMap(({ events }) => events),
      ...counts.map((start) => ({ variable: count, value: 1, start })),
    ];
  }

  /** The body of the JSON request that says the same, up to `hour`. */
  requestAt(events: ClinicalEvent[], hour: number) {
    const observations: { hour: number; variable: string; value: number }[] = [];
    const context: Record<string, number> = {};
    for (const { variable, value, start, end } of events) {
      const event = { value, hour: this.hourOf(start), until: end === undefined ? undefined : this.hourOf(end) };
      if (variable.firstTimeOf) context[variable.id] = value;
      else if (variable.stream !== 'outcome')
        spread(variable, event, hour, (at, part) =>
          checkCount(observations.push({ hour: at, variable: variable.id, value: part }), MAX_READINGS, 'readings'),
        );
    }
    const { gender, birthDate, id, fullUrl } = this.patient;
    const admitted = new Date(this.admission.start).toISOString();
    if (gender === 'male' || gender === 'female') context.sex = Number(gender === 'male');
    if (/^\d{4}/.test(birthDate ?? '') && !observations.some(({ variable }) => variable === 'age')) {
      context.age =
        Number(admitted.slice(0, 4)) -
        Number(birthDate!.slice(0, 4)) -
        Number(admitted.slice(4, 10) < birthDate!.slice(4, 10));
    }
    return {
      stayId: this.admission.id,
      patientId: id ?? fullUrl,
      admittedAt: admitted,
      hour,
      context,
      observations,
    };
  }
}
