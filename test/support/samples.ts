// A small valid file of each format. All of it is invented.
import { forestOf, leaf } from '../../src/predictors/trees/forest.ts';
import { formatXgboost } from '../../src/predictors/trees/xgboost-format.ts';
import { bundleOf, loinc, resourcesFor } from './fhir.ts';
import { articleSet, articleXml } from './pubmed-stand-in.ts';

export const XML = articleSet(
  `${articleXml({ pmid: 11, title: 'CO<sub>2</sub> &amp; more', doi: '10.5555/a', retracted: true })}
<PubmedBookArticle><BookDocument><PMID>12</PMID><Book><BookTitle>A book</BookTitle></Book></BookDocument></PubmedBookArticle>
<DeleteCitation><PMID>13</PMID></DeleteCitation>`,
);

export const MEDLINE = `PMID- 11\nSTAT- MEDLINE\nDP  - 1998 Oct\nTI  - Invented\n      things.\nAID - 10.5555/a [doi]
AU  - Alpha B\nROF - Invent J. PMID: 9\nMH  - Shock/*therapy\nSO  - Invent J.\n\nPMID- 12\nTI  - More\nSO  - Invent J.\n`;

export const RIS = `TY  - JOUR\nTI  - Invented\nPY  - 2016\nAN  - 11\nDB  - PubMed\nM3  - Review; Letter\nER  - \n
TY  - GEN\nID  - local:a\nTI  - Ours\nUR  - https://doi.org/10.5555/a%2Fb\nN1  - Retracted.\nER  - \n`;

export const RECORD = {
  id: 'local:a',
  pmid: 11,
  doi: 'https://doi.org/10.5555/a%2Fb',
  title: 'Invented',
  year: '2016',
  authors: 'Alpha B; Gamma D',
  mesh: ['Humans', { name: 'Shock', ui: 'D012769', major: true }],
  url: 'https://intranet.example/a',
  retracts: [9],
};

export function npy(shape, values = [1, 2, 3, 4]) {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape}), }`.padEnd(118);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00v\x00${header}`, 'latin1'),
    Buffer.from(Float32Array.from(values).buffer),
  ]);
}

export const ARTICLES = {
  11: { d: '20160101', t: 'One', a: 'Invented.', m: 'shock!therapy*|humans' },
  12: { t: 'Two' },
};
export const CHUNK = {
  'embeds_chunk_0.npy': npy('2, 2'),
  'pmids_chunk_0.json': '["11",12]',
  'pubmed_chunk_0.json': JSON.stringify(ARTICLES),
};

export const TENSORS = {
  a: { dtype: 'F32', shape: [2, 1], data_offsets: [0, 8] },
  b: { dtype: 'F32', shape: [], data_offsets: [8, 12] },
  __metadata__: { format: 'pt' },
};

/** Twelve bytes of data under any header. */
export function safetensorsWith(header) {
  const text = Buffer.from(header);
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text, Buffer.alloc(12)]);
}

/** One tree, in which each split has a leaf on its left and the next split on its right. */
export function xgboostChain(depth) {
  const tree = [];
  for (let level = 0; level < depth; level++) {
    const split = { feature: level % 2, value: level, left: 2 * level + 1, missingLeft: 1, gain: 1 };
    tree.push({ ...split, cover: depth - level + 1 }, leaf(0.5, 1));
  }
  const forest = forestOf([[...tree, leaf(-0.5, 1)]]);
  const model = JSON.parse(formatXgboost({ features: ['a', 'b'], intercept: 0, forest }));
  model.learner.attributes = { best_iteration: '0', scikit_learn: '{}' };
  return model;
}

const DIGEST = 'ab'.repeat(32);
export const COEFFICIENTS = {
  format: 'anamnesis-coefficients',
  formatVersion: 1,
  name: 'A',
  task: 'sepsis',
  representation: { kind: 'features', digest: DIGEST },
  origin: { cohort: 'A', years: { from: 2009, to: 2019 }, simulated: true },
  labels: {
    sepsis: {
      definition: DIGEST,
      patients: 100,
      penalty: { strength: 0.1, l1Share: 0.5 },
      intercept: -2,
      terms: { lactate: { weight: 0.3, centre: 2 } },
    },
  },
};

export const REQUEST = {
  stayId: 's',
  admittedAt: '2021-03-01T08:00:00Z',
  hour: 6,
  context: { age: 67, sex: 'female' },
  observations: [
    { hour: 1, variable: 'heart_rate', value: 90 },
    { hour: 2.5, variable: 'temperature', value: 99, unit: '[degF]' },
    { hour: 5, variable: 'lactate', value: 3 },
  ],
};

const { patient, encounter, observations } = resourcesFor(REQUEST, Date.parse(REQUEST.admittedAt));
export const ADMITTED = [{ ...patient, birthDate: '1950-03-02' }, encounter];
export const INFUSION = {
  resourceType: 'MedicationAdministration',
  status: 'in-progress',
  medicationReference: { reference: 'Medication/m' },
  effectivePeriod: { start: '2021-03-01T09:00:00Z', end: '2021-03-01T11:30:00Z' },
  dosage: { rateQuantity: { value: 100, code: 'mL/h' } },
};
export const SALINE = { resourceType: 'Medication', id: 'm', code: { text: 'Normal saline' } };
export const BUNDLE = bundleOf([
  ...ADMITTED,
  observations[0],
  {
    ...observations[1],
    code: loinc('85354-9'),
    component: [{ code: loinc('8480-6'), valueQuantity: { value: 90, code: 'mm[Hg]' } }],
  },
  INFUSION,
  SALINE,
]);

export const PHYSIONET_2012 = {
  '100001.txt':
    'Time,Parameter,Value\n00:00,Age,54\n00:00,ICUType,2\n00:30,FiO2,0.5\n02:00,pH,7.35\n09:15,MechVent,1\n',
  'Outcomes-a.txt': 'RecordID,SOFA,In-hospital_death\n100001,3,1\n',
};

export const TABLES = {
  'stays.csv':
    'stay_id,patient_id,admitted,discharged,year,Age,Sex\na,p,2021-03-04 08:00,2021-03-05 08:00,2021,67,female\n',
  'labs.csv': `stay_id,time,end,test,value,unit\na,2021-03-04 09:30,,Lactate,4.25,mmol/L
a,2021-03-04 10:00,2021-03-04 12:00,Norepinephrine,1,\n`,
};

export const MAPPING = {
  tables: [
    { file: 'stays.csv', stay: 'stay_id', admitted: 'admitted', columns: { Age: 'age', Sex: null } },
    {
      file: 'labs.csv',
      stay: 'stay_id',
      time: 'time',
      name: 'test',
      value: 'value',
      source: 'laboratory',
      codes: { Lactate: { variable: 'lactate', unit: 'mmol/L' } },
    },
  ],
};

const at = (clock) => `2145-01-10 ${clock}:00`;
export const MIMIC = {
  'patients.csv': 'subject_id,gender,anchor_age,anchor_year,anchor_year_group\n1,F,60,2140,2014 - 2016\n',
  'admissions.csv': `hadm_id,admittime,race,hospital_expire_flag\n2,${at('05:00')},WHITE,1\n`,
  'icustays.csv': `subject_id,hadm_id,stay_id,first_careunit,intime,outtime\n1,2,3,MICU,${at('08:00')},${at('23:00')}\n`,
  'chartevents.csv': `subject_id,charttime,itemid,value,valuenum\n1,${at('09:00')},223761,98.6,98.6\n`,
  'labevents.csv': `subject_id,charttime,itemid,valuenum\n1,${at('06:00')},50813,3.1\n`,
  'inputevents.csv': `subject_id,starttime,endtime,itemid,amount,amountuom,rate\n1,${at('08:30')},${at('10:30')},225158,1,L,500\n`,
};

export const EICU = {
  'patient.csv': `patientunitstayid,uniquepid,gender,age,ethnicity,hospitalid,unittype,admissionweight,hospitaladmitoffset,hospitaldischargeyear,hospitaldischargestatus,unitdischargeoffset
1,002-1,Male,> 89,Asian,59,MICU,70,-120,2015,Alive,1200\n`,
  'lab.csv': 'patientunitstayid,labresultoffset,labname,labresult\n1,-60,WBC x 1000,14\n',
  'infusionDrug.csv': 'patientunitstayid,infusionoffset,drugname,drugrate\n1,600,Norepinephrine (mcg/min),4\n',
};

export const MEDS = {
  '0.csv': `subject_id,time,code,numeric_value\n1,2080-01-01 00:00:00,MEDS_BIRTH,\n1,${at('08:00')},ICU_ADMISSION//MICU,
1,${at('08:30')},INFUSION_START//225158,500\n1,${at('10:30')},INFUSION_END//225158,1\n1,${at('09:00')},LOINC/8867-4,88\n`,
};
