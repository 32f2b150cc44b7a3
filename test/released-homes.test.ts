import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AnamnesisClient } from '../src/client/index.ts';
import { Workspace } from '../src/workflows/workspace.ts';
import { cli, cliJson, expectClose, fileWith, jsonLines, scratch } from './support/harness.ts';
import { hubStandIn } from './support/hub-stand-in.ts';
import { inventedPapers } from './support/invented.ts';
import { RELEASES, releasedHome, serveWithClient } from './support/released-homes.ts';

const idsOf = (citations) => citations.map(({ id }) => id);

describe.each(RELEASES)('the home that %s made', (release) => {
  test('reads back as it did', async () => {
    const { home, printed } = releasedHome(release);
    for (const command of ['cohort list', 'model list', 'key list', 'audit list', 'audit verify', 'corpus status'])
      expect(await cliJson(home, command.split(' ')), command).toMatchObject(printed[command]);
    expect(await cliJson(home, ['corpus', 'show', 'pmid:900000037'])).toMatchObject(
      printed['corpus show pmid:900000037'],
    );
    const { stays, patients, labels, race } = printed['cohort describe simulated'];
    expect(await cliJson(home, ['cohort', 'describe', 'simulated'])).toMatchObject({
      stays,
      patients,
      labels,
      race,
    });
  });

  test('is searched as it was, with the vectors that it holds', async () => {
    const { home, printed } = releasedHome(release);
    const hub = await hubStandIn();
    for (const method of ['bm25', 'dense']) {
      const { results } = await cliJson(home, ['corpus', 'search', 'elevated lactate', '--method', method], hub);
      const before = printed[`corpus search elevated lactate --method ${method}`].results;
      // Quantised products differ a little between processors, which may swap near neighbours.
      if (method === 'bm25') expect(idsOf(results)).toEqual(idsOf(before));
      else expect(idsOf(results)).toEqual(expect.arrayContaining(idsOf(before).slice(0, 3)));
    }
    expect(await cliJson(home, ['corpus', 'reindex'])).toMatchObject({ records: 70, embedded: 0 });
  });

  test('serves its stored answers, and gives the same probabilities and citations again', async () => {
    const { home, key, revokedKey, served } = releasedHome(release);
    const { client, printed, stop } = await serveWithClient(home, key);
    for (const { request, answer } of served) {
      expect(await client.getPrediction(answer.id)).toEqual(answer);
      expect(await client.predict(request, { idempotencyKey: request.modelVersion })).toEqual(answer);
      const again = await client.predict(request);
      const probabilitiesOf = ({ predictions }) => predictions.map(({ probability }) => probability);
      const citationsOf = ({ predictions }) => predictions.map(({ evidence }) => idsOf(evidence));
      expectClose(probabilitiesOf(again), probabilitiesOf(answer), 1e-5);
      expect(citationsOf(again)).toEqual(citationsOf(answer));
    }
    await expect(new AnamnesisClient({ url: printed.url, key: revokedKey }).getCorpus()).rejects.toMatchObject({
      status: 401,
    });
    await stop();
  });

  test('keeps its outcomes, and the stays that each version remembers', async () => {
    const { home, served } = releasedHome(release);
    const workspace = new Workspace(home);
    const stored = [
      ...workspace.records.predictions.ofRecentPatients({ task: 'icu-needs', after: 0, patients: 9 }),
    ];
    for (const { request, answer, labels } of served) {
      expect(stored.find(({ id }) => id === answer.id).outcomes).toEqual({
        vasopressor: Number(labels.vasopressor),
        intubation: Number(labels.intubation),
      });
      const { memory, training } = await workspace.model(request);
      expect(memory().seen.size).toBe(training.patients.train + training.patients.validation);
    }
    await workspace.close();
  });

  test('goes on being used: trained in, added to, backed up and restored', async () => {
    const { home, printed } = releasedHome(release);
    const [backup, elsewhere] = [join(scratch(), 'backup'), scratch()];
    await cliJson(home, ['train', '--cohort', 'simulated', '--task', 'icu-needs', '--epochs', '1']);
    const papers = fileWith('papers.jsonl', jsonLines(inventedPapers(75)));
    expect(await cliJson(home, ['corpus', 'import', papers], await hubStandIn())).toMatchObject({
      added: 5,
      embedded: 5,
    });
    await cliJson(home, ['backup', backup]);
    rmSync(home, { recursive: true });
    await cliJson(elsewhere, ['restore', backup]);
    expect((await cli(elsewhere, ['audit', 'verify', '--head', printed['audit verify'].head])).code).toBe(0);
    expect(await cliJson(elsewhere, ['corpus', 'status'])).toMatchObject({ records: 75, citable: 74 });
  });
});
