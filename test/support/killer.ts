import { readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { start } from './harness.ts';

/** Runs commands in a home and kills them at random moments. The first run of each is left to finish, to time it. */
export class Killer {
  private readonly lastWhole = new Map();

  constructor(
    private readonly home,
    private readonly random,
  ) {}

  /** `printed` is the command's acknowledgement, if it got that far. */
  async run(name, args, env) {
    const whole = this.lastWhole.get(name);
    const moment = whole ? this.momentIn(whole) : {};
    const [began, { child, exited, log }] = [performance.now(), start(this.home, args, env)];
    const kill = () => child.kill('SIGKILL');
    const timer = moment.ms === undefined ? undefined : setTimeout(kill, moment.ms);
    let writes = 0;
    const watchers = readdirSync(this.home, { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => watch(join(this.home, name), () => writes++ === moment.write && kill()));
    const [output, [code, signal]] = await Promise.all([text(child.stdout), exited]);
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();

    const wasKilled = signal === 'SIGKILL';
    if (!wasKilled) {
      expect(code, log()).toBe(0);
      this.lastWhole.set(name, { ms: performance.now() - began, writes });
    }
    return { wasKilled, printed: output.endsWith('\n') ? JSON.parse(output) : undefined };
  }

  /** Writes take little of the time but hold all of the risk, so half of the kills follow one, often a late one. */
  private momentIn({ ms, writes }) {
    const share = this.random.uniform(0, 1);
    return this.random.uniform(0, 1) < 0.5 ? { ms: share * ms } : { write: Math.floor(Math.sqrt(share) * writes) };
  }
}
