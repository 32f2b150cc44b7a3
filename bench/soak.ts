// Predictions at a steady rate, whether or not earlier ones are answered, with a refresh and an adaptation; then overload.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { simulateCohort } from '../src/cohort/simulator.ts';
import { quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { groupBy } from '../src/support/collections.ts';
import { requestFor } from '../src/workflows/requests.ts';
import { inventedPapers } from '../test/support/invented.ts';
import { pubmedStandIn } from '../test/support/pubmed-stand-in.ts';
import { realPapers } from './generated-corpus.ts';
import { cli, cliMeanwhile, copyOfReference, serve } from './harness.ts';
import { staysOf } from './patients.ts';

const [RATE, MINUTES] = [150, Number(process.env.MINUTES ?? 30)];

const home = copyOfReference('soak');
cli(home, 'cohort', 'simulate', '--name', 'later', '--stays', '9602', '--seed', '5', '--years', '2020-2022');
// The stand-in knows the corpus's own records, and 200 more that the saved search finds.
const pubmed = await pubmedStandIn([...realPapers().slice(0, 5000), ...inventedPapers(200)], () => {});
process.env.ANAMNESIS_EUTILS_URL = pubmed.url;
writeFileSync(join(home, 'corpus', 'searches.txt'), 'new = Invented study\n');
const stays = await staysOf(simulateCohort({ stays: 3000, seed: 778, years: { from: 2017, to: 2019 } }));
const bodies = stays.map((stay) => JSON.stringify({ task: 'icu-needs', ...requestFor(stay, 6) }));
const server = await serve(home);

/** Times count from when a request was due, so that a stall cannot hide the requests that it held up. */
async function offer(rate: number, seconds: number) {
  const answers: { at: number; ms: number; status: number }[] = [];
  const start = performance.now();
  for (let i = 0; i < rate * seconds; i++) {
    const at = (1000 * i) / rate;
    if (start + at > performance.now()) await setTimeout(start + at - performance.now());
    void server
      .send('/v1/predictions', bodies[i % bodies.length])
      .catch(() => ({ status: 0 }))
      .then(({ status }) => answers.push({ at, status, ms: performance.now() - start - at }));
  }
  while (answers.length < rate * seconds) await setTimeout(50);
  return answers;
}

function summary(answers: { ms: number }[]) {
  const times = sorted(answers.map(({ ms }) => ms));
  const at = (share: number) => Math.round(quantileOfSorted(times, share));
  return { requests: times.length, 'median ms': at(0.5), '99th percentile': at(0.99), slowest: at(1) };
}

const byStatus = (answers: Awaited<ReturnType<typeof offer>>) =>
  console.table(
    [...groupBy(answers, ({ status }) => status)].map(([status, own]) => ({ status, ...summary(own) })),
  );

const tenth = MINUTES * 6000;
const residentMegabytes: number[] = [];
const sampler = setInterval(async () => {
  const [, bytes] = /^process_resident_memory_bytes (\d+)/m.exec(await server.get('/metrics'))!;
  residentMegabytes.push(Math.round(Number(bytes) / 2 ** 20));
}, tenth - 100);
const changes = setTimeout(4 * tenth).then(async () => {
  const refresh = await cliMeanwhile(home, 'corpus', 'refresh');
  console.log(`refresh: ${refresh.result.added} added, ${refresh.result.revised} revised, ${refresh.cost}`);
  const adapt = await cliMeanwhile(home, 'adapt', '--task', 'icu-needs', '--cohort', 'later', '--onset', '2020');
  console.log(`adaptation: ${adapt.result.decision}, ${adapt.cost}`);
});
const answers = await offer(RATE, 60 * MINUTES);
clearInterval(sampler);
await changes;
byStatus(answers);
const tenths = [...groupBy(answers, ({ at }) => Math.floor(at / tenth)).values()];
console.table(tenths.map((own, i) => ({ ...summary(own), 'resident MB': residentMegabytes[i] })));

console.log('overload, 1,000 a second:');
byStatus(await offer(1000, 10));
await server.stop();
pubmed.close();
