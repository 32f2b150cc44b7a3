import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { cohortNames, openCohort } from '../../src/cohort/cohort-store.ts';
import { featuresOf } from '../../src/cohort/columns.ts';
import { readModel } from '../../src/predictors/model-files.ts';
import { checkDatabases } from '../../src/store/backup.ts';
import { homeAt } from '../../src/store/home.ts';
import { sha256 } from '../../src/support/bytes.ts';
import { range } from '../../src/support/collections.ts';
import { cliLines } from './harness.ts';
import { SICK } from './homes.ts';
import { inDatabase } from './released-homes.ts';

const CALLERS = 3;
const LONGEST_LOAD_MS = 400;

/** What a home's server has acknowledged, and the check that the home still holds it. */
export class Ledger {
  /** The digest of each answer, by its id. */
  private readonly predictions = new Map();
  private readonly outcomes = new Map();
  private readonly readVersions = new Set();
  private exported = { status: '', titles: {} };

  constructor(private readonly home) {}

  counts = () => ({ predictions: this.predictions.size, outcomes: 2 * this.outcomes.size });

  /** Kills a server amid predictions and outcomes. Returns the way to ask whether it stored more than it acknowledged. */
  async loadUntilKilled(server, random) {
    const unacknowledged = () => {
      const rows = this.storedRows();
      return rows.length + rows.filter((row) => row.outcomes).length - this.predictions.size - this.outcomes.size;
    };
    const before = unacknowledged();
    await this.predictAndLabel(server);
    const callers = range(CALLERS).map(async () => {
      try {
        for (;;) await this.predictAndLabel(server);
      } catch (error) {
        if (!server.child.killed || error.name === 'AssertionError') throw error;
      }
    });
    await Promise.race([sleep(random.uniform(0, LONGEST_LOAD_MS)), ...callers]);
    await server.stop('SIGKILL');
    await Promise.all(callers);
    expect(server.child.signalCode).toBe('SIGKILL');
    // Reading now would recover the database, which is the next server's job.
    return () => unacknowledged() > before;
  }

  /** Checks all that must always hold, through a server that has just started, and gives what the home holds. */
  async check(server) {
    const { client } = server;
    expect((await server.call('/readyz')).status, server.log()).toBe(200);
    expect(await client.verifyAudit()).toMatchObject({ valid: true });
    checkDatabases(homeAt(this.home));
    await this.checkPredictions(server);
    const { models } = await client.listModels();
    const active = models.find((model) => model.active).version;
    expect((await this.predictAndLabel(server)).model.version).toBe(active);
    for (const { version } of models) this.readWhole(version);
    return {
      records: await this.records(server),
      cohorts: this.cohorts(),
      versions: models.map(({ version }) => version),
      active,
      audit: this.auditEntries(),
    };
  }

  private async predictAndLabel({ post }) {
    const { status, text, body } = await post('/v1/predictions', { ...SICK, k: 2 });
    expect(status, text).toBe(200);
    this.predictions.set(body.id, sha256(text));
    const labels = { intubation: this.predictions.size % 2 === 0, vasopressor: this.predictions.size % 3 === 0 };
    expect((await post('/v1/outcomes', { predictionId: body.id, labels })).status).toBe(200);
    this.outcomes.set(body.id, `${Number(labels.intubation)},${Number(labels.vasopressor)}`);
    return body;
  }

  private select(sql) {
    return inDatabase(join(this.home, 'records', 'records.db'), (database) => database.prepare(sql).all());
  }

  private auditEntries() {
    return this.select(
      "SELECT entry ->> 'kind' AS kind, entry ->> 'version' AS version, hash FROM audit ORDER BY seq",
    );
  }

  /** No route gives outcomes back, so they are read from the database. */
  private storedRows() {
    return this.select(
      `SELECT id, response, (SELECT count(*) FROM citations WHERE prediction = predictions.seq) AS citations,
             (SELECT group_concat(value ORDER BY label) FROM outcomes WHERE prediction = predictions.seq) AS outcomes
           FROM predictions`,
    );
  }

  private async checkPredictions({ call }) {
    const rows = new Map(this.storedRows().map((row) => [row.id, row]));
    const lost = [
      ...[...this.predictions].filter(([id, digest]) => sha256(rows.get(id)?.response ?? '') !== digest),
      ...[...this.outcomes].filter(([id, values]) => rows.get(id)?.outcomes !== values),
    ];
    const partial = [...rows.values()].filter(
      ({ citations, outcomes }) => citations === 0 || outcomes?.length === 1,
    );
    expect({ lost, partial }).toEqual({ lost: [], partial: [] });
    for (const [id, digest] of [...this.predictions].slice(-CALLERS))
      expect(sha256((await call(`/v1/predictions/${id}`)).text)).toBe(digest);
  }

  /** A version's files never change, and reading them checks their digests. */
  private readWhole(version) {
    if (this.readVersions.has(version)) return;
    const { card, readMemory } = readModel(homeAt(this.home), version);
    readMemory(featuresOf(card.task));
    this.readVersions.add(version);
  }

  /** The title of each record by its PMID. The newest must also be found by its words. */
  private async records({ call }) {
    // An export takes a process of its own, so it is repeated only if a count or the fingerprint has changed.
    const { text: status } = await call('/v1/corpus');
    if (status !== this.exported.status) {
      const papers = await cliLines(this.home, ['corpus', 'export']);
      this.exported = { status, titles: Object.fromEntries(papers.map(({ pmid, title }) => [pmid, title])) };
    }
    const { titles } = this.exported;
    const newest = Object.keys(titles).sort().at(-1);
    expect((await call(`/v1/search?q=${newest}&method=bm25`)).body.results).toMatchObject([
      { id: `pmid:${newest}` },
    ]);
    return titles;
  }

  /** How many stays can be read from each. */
  private cohorts() {
    const home = homeAt(this.home);
    return Object.fromEntries(cohortNames(home).map((name) => [name, [...openCohort(home, name).stays()].length]));
  }
}
