// Makes the home of this release, which every later build must open: npm run build && npx vitest run --project home
// A home that is here already is never made again. The next release adds its own.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { AnamnesisClient } from '../../src/client/index.ts';
import { cliJson, fileWith, jsonLines, scratch, serve } from '../support/harness.ts';
import { SICK } from '../support/homes.ts';
import { hubStandIn } from '../support/hub-stand-in.ts';
import { inventedPapers } from '../support/invented.ts';

const { version: release } = JSON.parse(readFileSync('package.json', 'utf8'));
const archive = fileURLToPath(new URL(`${release}.tar.gz`, import.meta.url));

test(`makes the home of ${release}`, async () => {
  expect(existsSync(archive), `${archive} exists`).toBe(false);
  const folder = scratch();
  const home = join(folder, 'home');
  // A hub id and an invented user keep this machine's paths and names out of the home.
  const env = { ...(await hubStandIn()), USER: 'modeller' };
  const run = (...args) => cliJson(home, args, env);
  const train = (...args) => run('train', '--cohort', 'simulated', '--task', 'icu-needs', ...args);

  fileWith('anamnesis.json', JSON.stringify({ drift: { checkEverySeconds: 0 } }), home);
  await run('cohort', 'simulate', '--stays', '300', '--years', '2014-2019');
  const versions = [await train('--epochs', '3'), await train('--model', 'trees', '--epochs', '20')];
  const papers = fileWith('papers.jsonl', jsonLines(inventedPapers(70)));
  await run('corpus', 'import', papers, '--encoder', 'invented/tiny-bert');
  await run('corpus', 'exclude', 'pmid:900000037', '--reason', 'invented to be left out');
  await run('model', 'promote', versions[1].version);
  await run('model', 'rollback');
  const { key: revokedKey } = await run('key', 'create', 'former', '--role', 'steward');
  await run('key', 'revoke', 'former');
  const { key } = await run('key', 'create', 'ward', '--role', 'steward');

  const server = await serve(home, 'serve', env);
  const client = new AnamnesisClient({ url: server.printed.url, key });
  const served = [];
  for (const [index, { version }] of versions.entries()) {
    const request = { ...SICK, stayId: `stay-${index}`, modelVersion: version };
    const answer = await client.predict(request, { idempotencyKey: version });
    const labels = { vasopressor: true, intubation: index === 0 };
    await client.recordOutcomes({ predictionId: answer.id, labels });
    served.push({ request, answer, labels });
  }
  await server.stop();

  const commands = [
    ['cohort', 'list'],
    ['cohort', 'describe', 'simulated'],
    ['corpus', 'status'],
    ['corpus', 'show', 'pmid:900000037'],
    ['corpus', 'search', 'elevated lactate', '--method', 'bm25'],
    ['corpus', 'search', 'elevated lactate', '--method', 'dense'],
    ['model', 'list'],
    ['key', 'list'],
    ['audit', 'list'],
    ['audit', 'verify'],
  ];
  const printed = {};
  for (const args of commands) printed[args.join(' ')] = await run(...args);
  writeFileSync(join(folder, 'expected.json'), JSON.stringify({ key, revokedKey, served, printed }));
  execFileSync('tar', ['-czf', archive, '--owner=0', '--group=0', '--numeric-owner', 'home', 'expected.json'], {
    cwd: folder,
  });
});
