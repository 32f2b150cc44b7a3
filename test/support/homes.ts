import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cliJson, fileWith, jsonLines, scratch } from './harness.ts';
import { inventedPapers, inventedPsv } from './invented.ts';

export const MARKUP = '<img src=x onerror="document.title=1"> **[a](javascript:b)**';

/** A home with a small icu-needs model and a corpus in which every title and abstract holds markup. */
export async function smallHome() {
  const home = scratch();
  await cliJson(home, ['cohort', 'simulate', '--stays', '2500', '--years', '2014-2019']);
  await cliJson(home, ['train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '5']);
  const papers = inventedPapers(200).map((paper) => ({
    ...paper,
    title: `${paper.title} ${MARKUP}`,
    abstract: paper.abstract.replaceAll('.', ` ${MARKUP}.`),
  }));
  await cliJson(home, ['corpus', 'import', fileWith('papers.jsonl', jsonLines(papers)), '--encoder', 'none']);
  return home;
}

/** A folder of stays in the 2019 challenge's layout. */
export function inventedWard(stays) {
  const folder = scratch();
  for (let i = 0; i < stays; i++) fileWith(`p${i}.psv`, inventedPsv(i, i % 4 === 0), folder);
  return folder;
}

/** Settings under which even a candidate from a few hundred stays is promoted. */
export const ACCEPT_ALL = {
  acceptance: { maxRecentLoss: 1, maxEarlierLoss: 1, minAuroc: 0, maxCalibrationError: 1, maxRiskRatio: 100 },
};

export function copyOf(original, settings = {}) {
  const home = scratch();
  cpSync(original, home, { recursive: true });
  writeFileSync(join(home, 'anamnesis.json'), JSON.stringify(settings));
  return home;
}

/** A patient in shock, for whom a model raises an alert. */
export const SICK = {
  stayId: 'stay-7741',
  hour: 6,
  context: { age: 67, sex: 'female', crystalloid_ml: 2500, medication_count: 20 },
  observations: [0.5, 2, 4, 5.5].flatMap((hour) =>
    Object.entries({ heart_rate: 128, lactate: 6.17, map: 48, sbp: 72, dbp: 38 }).map(([variable, value]) => ({
      hour,
      variable,
      value,
    })),
  ),
};
