// Both hospitals' stay files into the hourly features of `sepsis`, beside pandas on both cores.
import { taskNamed } from '../src/clinical/tasks.ts';
import { joinExamples } from '../src/cohort/features.ts';
import { readPhysionet2019 } from '../src/cohort/formats/physionet2019.ts';
import { labelledExamples } from '../src/cohort/labels.ts';
import { peer } from './harness.ts';
import { hospital } from './real-data.ts';

const [task, folders] = [taskNamed('sepsis'), [hospital('A'), hospital('B')]];
// The peer goes first and last, and its better time counts, so that a cold disk is not held against it.
const first = peer('reading', { folders });
const start = performance.now();
const parts = [];
for (const folder of folders)
  for await (const { stay } of readPhysionet2019(folder).stays()) parts.push(labelledExamples(task, stay) ?? []);
const { hours, layout } = joinExamples(task, parts.flat());
const seconds = (performance.now() - start) / 1000;
const theirs = Math.min(first.seconds, peer('reading', { folders }).seconds);
console.table({
  ours: {
    files: parts.length,
    rows: hours.length,
    columns: layout.physiology.length + layout.treatment.length,
    seconds: +seconds.toFixed(1),
  },
  pandas: { ...first, seconds: +theirs.toFixed(1) },
});
console.log(`${(theirs / seconds).toFixed(1)} times faster`);
