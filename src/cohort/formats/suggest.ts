import { relative } from 'node:path';
import { VARIABLES } from '../../clinical/catalogue.ts';
import { Problem } from '../../support/problem.ts';
import { columnKey } from '../../support/table.ts';
import type { Reading } from '../source.ts';
import type { Target } from '../warehouse/extract.ts';
import { openFile, readingFile } from '../warehouse/sheet.ts';
import { Warehouse } from '../warehouse/warehouse.ts';
import { filesIn, TABLE_ENDING } from './folder.ts';
import type { Role, WrittenMapping } from './mapping.ts';

const MOST_CODES = 2000;
/** No variable has a longer name, and looking for its unit takes time by the square of its length. */
const LONGEST_NAME = 200;

/** The usual column keys for each role, the likeliest first. */
const ROLE_KEYS: Record<Role, string> = {
  stay: 'stayid icustayid stay patientunitstayid encounterid encounter visitid admissionid caseid recordid',
  patient: 'patientid subjectid patient mrn personid',
  admitted: 'intime icuadmissiontime icuadmission admitted admittedat admissiontime admittime admission',
  discharged: 'outtime icudischargetime icudischarge discharged dischargedat dischargetime dischtime discharge',
  year: 'year admissionyear',
  site: 'site hospital hospitalid careunit',
  race: 'race ethnicity',
  time: 'charttime timestamp datetime time starttime start chartedat recordedat',
  hour: 'hour hours iculos icuhour hourssinceadmission',
  end: 'endtime end stoptime endhour',
  name: 'variable parameter itemid item code test measurement concept label drug name',
  value: 'valuenum numericvalue value result amount',
  unit: 'unit units valueuom uom',
};

/** Abbreviations that can mean only one thing in an ICU. */
// biome-ignore format: a table
const SHORT_NAMES = {
  hr: 'heart_rate', pulse: 'heart_rate', rr: 'resp_rate', resp: 'resp_rate', temp: 'temperature', o2sat: 'spo2',
  systolic: 'sbp', diastolic: 'dbp', nibpmean: 'map', abpmean: 'map_arterial', urine: 'urine_output',
  creat: 'creatinine', lac: 'lactate', lacticacid: 'lactate', totalbilirubin: 'bilirubin', plt: 'platelets',
  hgb: 'hemoglobin', hb: 'hemoglobin', haemoglobin: 'hemoglobin', hct: 'hematocrit', haematocrit: 'hematocrit',
  na: 'sodium', k: 'potassium', cl: 'chloride', hco3: 'bicarbonate', pao2: 'po2', paco2: 'pco2', aptt: 'ptt',
  gender: 'sex', norepinephrine: 'vasopressor', noradrenaline: 'vasopressor', mechvent: 'invasive_ventilation',
  inhospitaldeath: 'hospital_death', hospitalexpireflag: 'hospital_death', sepsislabel: 'sepsis_label',
};

const BY_KEY = new Map([
  ...Object.entries(SHORT_NAMES),
  ...VARIABLES.flatMap(({ id, name, loinc = [] }) =>
    [id, name, ...loinc].map((text) => [columnKey(text), id] as const),
  ),
]);

/** The variable that a name such as "Temp (°F)" plainly stands for. Nothing is guessed from a likeness. */
function targetFor(name: string): Target | null {
  if (name.length > LONGEST_NAME) return null;
  const [, bare, unit] = /^(.*?)\s*[([](.+)[)\]]\s*$/.exec(name) ?? [];
  const variable = BY_KEY.get(columnKey(bare ?? name));
  if (!variable) return null;
  // A drug's dose only says that it ran.
  return unit && variable !== 'vasopressor' ? { variable, unit } : variable;
}

async function suggestFor(warehouse: Warehouse, file: string) {
  const among = (keys: string[], role: Role) => ROLE_KEYS[role].split(' ').find((key) => keys.includes(key));
  const opened = await openFile(
    warehouse,
    file,
    (keys) => keys.length > 1 && Boolean(among(keys, 'stay') ?? among(keys, 'patient')),
  );
  if (!opened) return undefined;
  const { names, from } = opened;
  const keys = names.map(columnKey);
  const roles: Partial<Record<Role, string>> = {};
  for (const role of Object.keys(ROLE_KEYS) as Role[]) roles[role] = names[keys.indexOf(among(keys, role)!)];
  if (roles.hour) roles.time = undefined;
  // Without a time, a column called "name" or "unit" is not about a measurement.
  if (!(roles.time ?? roles.hour) || !(roles.value ?? roles.end)) roles.name = roles.value = roles.unit = undefined;

  const others = names.filter((name) => name !== '' && !Object.values(roles).includes(name));
  const code = `trim(c${names.indexOf(roles.name!)})`;
  const codes = roles.name
    ? await readingFile(
        file,
        warehouse.rows<{ code: string }>(
          `SELECT ${code} AS code FROM ${await from(true)} WHERE code <> '' GROUP BY ALL ORDER BY count(*) DESC, code LIMIT ${MOST_CODES}`,
        ),
      )
    : [];
  const targets = (some: string[]) =>
    some.length > 0 ? Object.fromEntries(some.map((name) => [name, targetFor(name)])) : undefined;
  return {
    ...roles,
    stay: (roles.stay ?? roles.patient)!,
    columns: targets(others),
    codes: targets(codes.map((row) => row.code)),
  };
}

/** A mapping for the tables at the path, with null for each column and code that was not recognised. */
export async function suggestedMapping(warehouse: Warehouse): Promise<WrittenMapping> {
  const { path } = warehouse.reading;
  const tables: WrittenMapping['tables'] = [];
  for (const file of filesIn(path, TABLE_ENDING)) {
    const table = await suggestFor(warehouse, file);
    if (table) tables.push({ file: relative(path, file) || undefined, ...table });
    else warehouse.notes.push(`${file} has no column that is plainly a stay's id, so it was left out.`);
  }
  if (tables.length > 0) return { tables };
  throw new Problem(
    'malformed_file',
    `${path} has no table with a stay_id column; name that column as "stay" in a --mapping file`,
  );
}

export function suggestMapping(reading: Reading): Promise<WrittenMapping> {
  return Warehouse.open(reading, async (warehouse) => {
    const mapping = await suggestedMapping(warehouse);
    for (const note of warehouse.notes) reading.progress.note(note);
    warehouse.close();
    return mapping;
  });
}
