// ANAMNESIS_KILLS=200 for the full run, and ANAMNESIS_KILLS_SEED for other moments.
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { Random } from '../src/stats/random.ts';
import { commandsFor, homeToKillIn } from './support/killed-commands.ts';
import { Killer } from './support/killer.ts';
import { Ledger } from './support/ledger.ts';
import { serveWithClient } from './support/released-homes.ts';

const KILLS = Number(process.env.ANAMNESIS_KILLS ?? 10);
const SEED = Number(process.env.ANAMNESIS_KILLS_SEED ?? 1);

test(`after each of ${KILLS} kills all that was acknowledged is there, and the killed change is whole or absent`, {
  timeout: 300_000 + 30_000 * KILLS,
}, async () => {
  const random = new Random(SEED);
  const { home, pubmed } = await homeToKillIn();
  const [killer, ledger] = [new Killer(home, random), new Ledger(home)];
  let server = await serveWithClient(home);
  let holdings = await ledger.check(server);

  async function killCommand(name, commandFor) {
    await server.stop();
    const { args, env, leaves } = commandFor(holdings);
    const { wasKilled, printed } = await killer.run(name, args, env);
    server = await serveWithClient(home);
    const [before, after] = [holdings, await ledger.check(server)];
    const isMade = printed !== undefined || !isDeepStrictEqual(after, before);
    if (isMade) expect(after, name).toEqual({ ...before, ...leaves(after, printed) });
    holdings = after;
    return { wasKilled, isMade };
  }

  async function killServer() {
    const storedMore = await ledger.loadUntilKilled(server, random);
    server = await serveWithClient(home);
    expect(await ledger.check(server)).toEqual(holdings);
    return { wasKilled: true, isMade: storedMore() };
  }

  const operations = [
    ['serve', killServer],
    ...Object.entries(commandsFor(pubmed)).map(([name, command]) => [name, () => killCommand(name, command)]),
  ];
  const tally = Object.fromEntries(operations.map(([name]) => [name, { kills: 0, afterCommit: 0, finished: 0 }]));
  for (let kills = 0; kills < KILLS; ) {
    const [name, attempt] = operations[kills % operations.length];
    const { wasKilled, isMade } = await attempt();
    tally[name][wasKilled ? 'kills' : 'finished']++;
    tally[name].afterCommit += Number(wasKilled && isMade);
    kills += Number(wasKilled);
    if (wasKilled && (kills % 20 === 0 || kills === KILLS)) {
      console.table(tally);
      console.log({ kills, ...ledger.counts(), records: Object.keys(holdings.records).length });
    }
  }
  await server.stop();
});
