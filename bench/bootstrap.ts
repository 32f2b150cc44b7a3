// 1,000 draws of AUROC and AUPRC over patients, on generated scores, beside scikit-learn on both cores.
import { bootstrap } from '../src/stats/bootstrap.ts';
import { discrimination } from '../src/stats/performance.ts';
import { Random } from '../src/stats/random.ts';
import { range } from '../src/support/collections.ts';
import { peer } from './harness.ts';

const random = new Random(1);
const rows = [];
for (const [patients, hours, rate] of [
  [2400, 1, 0.14],
  [4000, 38, 0.02],
] as const) {
  const outcomes = range(patients * hours).map(() => Number(random.chance(rate)));
  const scores = outcomes.map((outcome) => random.normal(1.3 * outcome));
  const sample = { scores, outcomes, patients, patientOf: scores.map((_, i) => Math.floor(i / hours)) };
  const start = performance.now();
  const { auroc } = bootstrap(patients, discrimination(sample));
  const seconds = (performance.now() - start) / 1000;
  const theirs = peer('bootstrap', sample);
  rows.push({
    predictions: scores.length,
    'ours, s': +seconds.toFixed(2),
    'scikit-learn': +theirs.seconds.toFixed(2),
    'times faster': +(theirs.seconds / seconds).toFixed(1),
    'our lower bound': +auroc!.low!.toFixed(3),
    theirs: +theirs.low.toFixed(3),
  });
}
console.table(rows);
