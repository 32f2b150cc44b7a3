// npm run bench [-- NAME...]. See docs/measurements.md for what each benchmark needs and reports.
import { cpus } from 'node:os';

const BENCHMARKS = [
  'request',
  'training',
  'reading',
  'bootstrap',
  'commands',
  'routes',
  'encoder',
  'parsing',
  'recall',
  'accuracy',
  'chart-events',
  'retrieval',
  'ranking-steps',
  'hospitals',
  'false-alarms',
  'mmd',
  'adaptation',
  'cds-hooks',
  'reliance',
  'trees',
  'trees-speed',
  'ensemble',
  'scale',
  'cluster',
  'soak',
  'install',
];

const names =
  process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS.slice(0, BENCHMARKS.indexOf('routes') + 1);
console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of names) {
  if (!BENCHMARKS.includes(name))
    throw new Error(`There is no benchmark ${name}; choose from ${BENCHMARKS.join(', ')}`);
  console.log(`\n${name}`);
  await import(`./${name}.ts`);
}
