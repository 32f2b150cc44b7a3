import { z } from 'zod';
import { Problem } from '../support/problem.ts';

// The parts of FHIR R4 that we read. Whatever else a resource holds is ignored.

const text = z.string().optional();
/** Ids, codes and addresses are compared many times over. FHIR's own limit for an id is 64. */
const address = z.string().max(2000).optional();
const list = <Item extends z.ZodType>(item: Item) => z.array(item).default([]);
const extension = list(z.object({ url: text, valueDecimal: z.number().optional() }));
const coding = z.object({ system: address, code: address, display: text, extension });
/** A Medication's codes are searched again for each dose of it. */
const MAX_CODINGS = 200;
const concept = z.object({ coding: z.array(coding).max(MAX_CODINGS).default([]), text, extension });
const reference = z.object({ reference: address, display: text });
const period = z.object({ start: text, end: text });
const quantity = z.object({ value: z.number().optional(), unit: text, code: text });
const value = {
  valueQuantity: quantity.optional(),
  valueInteger: z.number().optional(),
  valueBoolean: z.boolean().optional(),
  valueCodeableConcept: concept.optional(),
};
const timed = {
  id: address,
  status: text,
  subject: reference.optional(),
  effectiveDateTime: text,
  effectivePeriod: period.optional(),
};

export const SCHEMAS = {
  Patient: z.object({ id: address, gender: text, birthDate: text }),
  Encounter: z.object({
    id: address,
    status: text,
    subject: reference.optional(),
    class: coding.optional(),
    period: period.optional(),
    partOf: reference.optional(),
    location: list(z.object({ location: reference, status: text, period: period.optional() })),
  }),
  Observation: z.object({
    ...timed,
    ...value,
    effectiveInstant: text,
    category: list(concept),
    code: concept,
    component: list(z.object({ code: concept, ...value })),
  }),
  Medication: z.object({ id: address, code: concept.optional() }),
  MedicationAdministration: z.object({
    ...timed,
    medicationCodeableConcept: concept.optional(),
    medicationReference: reference.optional(),
    contained: list(z.object({ id: text, code: concept.optional() })),
    dosage: z
      .object({ dose: quantity.optional(), rateQuantity: quantity.optional(), route: concept.optional() })
      .optional(),
  }),
};

export type Resource<Type extends keyof typeof SCHEMAS> = z.output<(typeof SCHEMAS)[Type]> & { fullUrl?: string };
export type Concept = z.output<typeof concept>;
export type Quantity = z.output<typeof quantity>;

export const anyResource = z.looseObject({ resourceType: z.string() });

const MAX_ENTRIES = 200_000;

export const bundleSchema = z.looseObject({
  resourceType: z.literal('Bundle'),
  timestamp: text,
  link: list(z.looseObject({ relation: text, url: text })),
  entry: z
    .array(z.looseObject({ fullUrl: address, resource: anyResource.optional() }))
    .max(MAX_ENTRIES)
    .default([]),
});
export type Bundle = z.output<typeof bundleSchema>;
export type Entry = Bundle['entry'][number];

export const HOUR_MS = 3_600_000;

/** Milliseconds since 1970. A bare date would place a reading at midnight, before it was known. */
export function instantOf(dateTime: string | undefined, field: string): number {
  const instant =
    dateTime && /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)$/.test(dateTime)
      ? Date.parse(dateTime)
      : Number.NaN;
  if (!Number.isNaN(instant)) return instant;
  throw new Problem('invalid_input', `${field}: give a time with its zone, as 2021-03-01T08:00:00+01:00`);
}

/** Every name by which a resource may be referred to. */
export function namesOf(type: string, { id, fullUrl }: { id?: string; fullUrl?: string }): string[] {
  return [fullUrl ?? [], id === undefined ? [] : [`urn:uuid:${id}`, `${type}/${id}`]].flat();
}

/** The names that a reference may stand for: itself without a version, and its last two parts. */
export function targetsOf(link: { reference?: string } | undefined): string[] {
  const target = link?.reference?.replace(/\/_history\/.*/, '');
  return target === undefined ? [] : [target, target.split('/').slice(-2).join('/')];
}

/** Whether a reference, relative or absolute, versioned or by a bundle's own address, points to the resource. */
export function refersTo(
  link: { reference?: string } | undefined,
  type: string,
  resource: { id?: string; fullUrl?: string },
): boolean {
  const names = namesOf(type, resource);
  return targetsOf(link).some((target) => names.includes(target));
}
