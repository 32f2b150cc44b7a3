import { variableNamed } from '../clinical/catalogue.ts';
import { DRUG_NAMES, LOCAL_ROUTE } from '../clinical/drugs.ts';
import type { Variable } from '../clinical/variable.ts';
import { Problem } from '../support/problem.ts';
import { amountOf, type CodeMap, isKnownPanel, loincVariableOf, siteVariableOf } from './codes.ts';
import { type Concept, HOUR_MS, instantOf, type Resource, targetsOf } from './resources.ts';

/** Times are milliseconds since 1970. */
export interface ClinicalEvent {
  variable: Variable;
  value: number;
  start: number;
  end?: number;
}

/** One Medication's name is searched again for each dose of it. */
const LONGEST_DRUG_NAME = 1000;
const ORDINAL = /\/(ordinalValue|iso21090-CO-value)$/;

function numberIn(variable: Variable, part: Resource<'Observation'>['component'][number]): number | undefined {
  const { valueQuantity, valueInteger, valueBoolean, valueCodeableConcept: coded } = part;
  if (valueQuantity) return amountOf(variable, valueQuantity);
  if (valueBoolean !== undefined) return Number(valueBoolean);
  const extensions = coded ? [coded, ...coded.coding].flatMap(({ extension }) => extension) : [];
  return valueInteger ?? extensions.find(({ url }) => ORDINAL.test(url ?? ''))?.valueDecimal;
}

export function observedIn(observation: Resource<'Observation'>, codes: CodeMap): ClinicalEvent[] {
  if (['entered-in-error', 'cancelled'].includes(observation.status ?? '')) return [];
  const isLaboratory = observation.category.some(({ coding }) => coding.some(({ code }) => code === 'laboratory'));
  const { effectiveDateTime, effectiveInstant, effectivePeriod } = observation;
  const isPanel = isKnownPanel(observation.code);
  return [observation, ...observation.component].flatMap((part) => {
    const trustsLoinc = part === observation || isPanel;
    const variable =
      siteVariableOf(part.code, codes) ?? (trustsLoinc ? loincVariableOf(part.code, isLaboratory) : undefined);
    const value = variable && numberIn(variable, part);
    if (!variable || value === undefined) return [];
    // What is collected over a period is known at its end.
    const known = effectiveDateTime ?? effectiveInstant ?? effectivePeriod?.end ?? effectivePeriod?.start;
    return { variable, value, start: instantOf(known, 'effective') };
  });
}

const nameOf = (concept: Concept | undefined) =>
  concept?.text ?? concept?.coding.find(({ display }) => display)?.display ?? '';

/** The variables that a drug bears on, by its name. What was given had also been ordered. */
function variablesNamed(drug: string, { dosage, effectivePeriod }: Resource<'MedicationAdministration'>): string[] {
  if (DRUG_NAMES.local.test(drug) || LOCAL_ROUTE.test(nameOf(dosage?.route))) return [];
  if (DRUG_NAMES.antibiotic.test(drug)) return ['early_antibiotic', 'antibiotic_ordered'];
  if (DRUG_NAMES.steroid.test(drug)) return ['early_steroid', 'steroid_ordered'];
  if (DRUG_NAMES.insulin.test(drug)) return effectivePeriod ? ['insulin_infusion'] : [];
  return DRUG_NAMES.crystalloid.test(drug) ? ['crystalloid_ml'] : [];
}

export interface Given {
  events: ClinicalEvent[];
  /** The drug's name and start, if it counts among the distinct medications. */
  counted?: { drug: string; start: number };
}

/** `medications` are by each of their names. `now` closes an infusion that is still running. */
export function givenIn(
  given: Resource<'MedicationAdministration'>,
  medications: Map<string, Resource<'Medication'>>,
  codes: CodeMap,
  now: number,
): Given {
  if (['entered-in-error', 'not-done'].includes(given.status ?? '')) return { events: [] };
  const { medicationReference: link, effectivePeriod: period, dosage } = given;
  const medication =
    given.contained.find(({ id }) => link?.reference === `#${id}`) ??
    targetsOf(link).flatMap((target) => medications.get(target) ?? [])[0];
  const concept = given.medicationCodeableConcept ?? medication?.code;
  const drug = (nameOf(concept) || (link?.display ?? '')).slice(0, LONGEST_DRUG_NAME);
  const mapped = concept && siteVariableOf(concept, codes);
  const variables = mapped ? [mapped] : variablesNamed(drug, given).map(variableNamed);
  const start = instantOf(given.effectiveDateTime ?? period?.start, 'effective');
  const isRunning = period && period.end === undefined && given.status === 'in-progress';
  const end = isRunning
    ? Math.max(start, now)
    : period?.end === undefined
      ? undefined
      : instantOf(period.end, 'effectivePeriod.end');

  const volumeOf = (variable: Variable) => {
    const rate = dosage?.rateQuantity;
    const hourly = /^(.+)\/h(r|our)?$/i.exec(rate?.code ?? rate?.unit ?? '')?.[1];
    const run =
      hourly && end !== undefined
        ? amountOf(variable, { value: (rate!.value! * (end - start)) / HOUR_MS, unit: hourly })
        : undefined;
    const volume = (isRunning ? run : undefined) ?? (dosage?.dose && amountOf(variable, dosage.dose)) ?? run;
    if (volume !== undefined && !Number.isNaN(volume)) return volume;
    throw new Problem('invalid_input', `dosage: ${variable.id} needs a dose, or a rate per hour with a period`);
  };
  return {
    events: variables.map((variable) => ({
      variable,
      value: variable.amount ? volumeOf(variable) : 1,
      start,
      end,
    })),
    counted:
      drug && !DRUG_NAMES.vasopressor.test(drug) && mapped?.stream !== 'outcome'
        ? { drug: drug.toLowerCase(), start }
        : undefined,
  };
}
