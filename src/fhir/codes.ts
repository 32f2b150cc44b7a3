import { findVariable, VARIABLES, variableNamed } from '../clinical/catalogue.ts';
import { converter } from '../clinical/units.ts';
import { isFlag, type Variable } from '../clinical/variable.ts';
import { Problem } from '../support/problem.ts';
import type { Concept, Quantity } from './resources.ts';

const LOINC = 'http://loinc.org';
/** Its codes are the catalogue's ids, for what LOINC has no code for. */
export const OWN_SYSTEM = 'urn:anamnesis:variable';

/** A site's own codes, as `system|code`, each with a variable's id. */
export type CodeMap = Record<string, string>;

const BY_LOINC = new Map(
  VARIABLES.flatMap((variable) => (variable.loinc ?? []).map((code) => [code, variable] as const)),
);
/** Blood pressure and the coma scale. Another panel, such as a pulmonary artery's, may reuse their components' codes. */
const PANELS = ['85354-9', '55284-4', '9269-2'];

const loincIn = ({ coding }: Concept) =>
  coding.flatMap(({ system, code }) => (system === LOINC && code ? code : []));

export function siteVariableOf({ coding }: Concept, codes: CodeMap): Variable | undefined {
  for (const { system, code = '' } of coding) {
    const variable =
      system === OWN_SYSTEM
        ? findVariable(code)
        : codes[`${system}|${code}`] && variableNamed(codes[`${system}|${code}`]!);
    if (variable) return variable;
  }
  return undefined;
}

export function loincVariableOf(concept: Concept, isLaboratory: boolean): Variable | undefined {
  const variables = loincIn(concept).flatMap((code) => BY_LOINC.get(code) ?? []);
  // An invasive pressure is often coded as a plain one too.
  const variable = variables.find(({ sameAs }) => sameAs) ?? variables[0];
  // The vital-signs profile files the pulse oximeter under the code for arterial saturation.
  return variable?.id === 'sao2' && !isLaboratory ? variableNamed('spo2') : variable;
}

export const isKnownPanel = (concept: Concept) => loincIn(concept).some((code) => PANELS.includes(code));

/** A quantity in the catalogue's unit. A bound, such as "under 0.5", counts as its number. */
export function amountOf(variable: Variable, { value, code, unit }: Quantity): number | undefined {
  if (value === undefined) return undefined;
  if (isFlag(variable)) return Math.sign(value);
  if (['points', 'pH', 'count'].includes(variable.unit)) return value;
  // UCUM's annotations, as in {beats}/min, mean nothing.
  const written = (code ?? unit)?.replace(/\{[^{}]*\}/g, '');
  if (!written)
    throw new Problem('unknown_unit', `the quantity has no unit; give ${variable.id} with its UCUM code`);
  return converter(variable, written)(value);
}
