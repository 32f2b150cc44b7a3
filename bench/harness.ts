import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { SMALL_ENCODER } from '../src/corpus/encoders/pair.ts';
import { quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { dataPath, hospital, recordIds, referencePart, WORK, writeReferenceSplit } from './real-data.ts';

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));
export const BIN = beside('../dist/cli/main.js');
export const BENCH = join(WORK, 'bench');
mkdirSync(BENCH, { recursive: true });

let commands = 0;

function invocation(home: string, args: string[]) {
  const PEAK_MEMORY_FILE = join(BENCH, `peak-${process.pid}-${commands++}`);
  const start = performance.now();
  return {
    argv: ['--import', beside('peak-memory.mjs'), BIN, ...args, '--home', home, '--json'],
    options: { env: { ...process.env, PEAK_MEMORY_FILE }, maxBuffer: 1 << 30, encoding: 'buffer' as const },
    finish(output: Buffer) {
      const megabytes = Number(readFileSync(PEAK_MEMORY_FILE)) / 1024;
      rmSync(PEAK_MEMORY_FILE);
      return outcomeOf(output, (performance.now() - start) / 1000, megabytes);
    },
  };
}

/** Runs the built CLI, and gives its JSON with the time and the peak memory that it took. */
export function cli(home: string, ...args: string[]) {
  const { argv, options, finish } = invocation(home, args);
  return finish(execFileSync(process.execPath, argv, { ...options, stdio: ['ignore', 'pipe', 'inherit'] }));
}

/** The same while this process goes on, and with no progress shown. */
export async function cliMeanwhile(home: string, ...args: string[]) {
  const { argv, options, finish } = invocation(home, args);
  return finish((await promisify(execFile)(process.execPath, argv, options)).stdout);
}

function outcomeOf(output: Buffer, seconds: number, megabytes: number) {
  const cost = `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;
  const lines = () =>
    output
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    get result() {
      return JSON.parse(output.subarray(0, output.indexOf('\n')).toString());
    },
    lines,
    seconds,
    megabytes,
    cost,
  };
}

/** Runs a Python peer on a job, and gives what it prints. */
export function peer(script: string, job: object) {
  const file = join(BENCH, `${script}.json`);
  writeFileSync(
    file,
    JSON.stringify(job, (_, value) => (ArrayBuffer.isView(value) ? Array.from(value as Float32Array) : value)),
  );
  const output = execFileSync(process.env.PYTHON ?? 'python3', [beside(`peers/${script}.py`), file], {
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: 1 << 30,
  });
  return JSON.parse(output.toString());
}

export function emptyHome(name: string): string {
  rmSync(join(BENCH, name), { recursive: true, force: true });
  return join(BENCH, name);
}

/** A home with the sepsis model of hospital A, a simulated icu-needs model and the ICU corpus. It is made once. */
export function referenceHome(): string {
  const done = join(BENCH, 'reference', 'done');
  if (existsSync(done)) return join(BENCH, 'reference');
  const home = emptyHome('reference');
  const split = writeReferenceSplit(join(BENCH, 'split-A.csv'), recordIds(hospital('A')));
  console.log(
    'import hospital A:',
    cli(home, 'cohort', 'import', hospital('A'), '--format', 'physionet2019', '--name', 'A').cost,
  );
  const trained = cli(home, 'train', '--cohort', 'A', '--task', 'sepsis', '--era', '2009-2019', '--split', split);
  console.log('train on hospital A:', trained.cost, trained.result.performance.test[0]);
  cli(home, 'cohort', 'simulate', '--years', '2008-2019');
  cli(home, 'train', '--cohort', 'simulated', '--task', 'icu-needs');
  console.log(
    'index 5,000 records:',
    cli(home, 'corpus', 'import', dataPath('pubmed/icu.jsonl.gz'), '--encoder', SMALL_ENCODER).cost,
  );
  writeFileSync(done, '');
  return home;
}

export async function serve(home: string) {
  const start = performance.now();
  const child = spawn(process.execPath, [BIN, 'serve', '--port', '0', '--home', home, '--json'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const { url } = JSON.parse(String(await once(child.stdout, 'data')));
  const agent = new Agent({ keepAlive: true, timeout: 60_000 });
  const send = async (path: string, body?: string) => {
    const method = body === undefined ? 'GET' : 'POST';
    const sent = request(url + path, { method, agent, headers: { 'content-type': 'application/json' } }).end(body);
    const [response] = await once(sent, 'response');
    return { status: response.statusCode as number, answer: await text(response) };
  };
  const call = async (path: string, body?: string) => {
    const { status, answer } = await send(path, body);
    if (status !== 200) throw new Error(answer);
    return answer;
  };
  await call('/readyz');
  return {
    secondsToReady: (performance.now() - start) / 1000,
    send,
    get: (path: string) => call(path),
    post: call,
    async stop() {
      agent.destroy();
      child.kill();
      await once(child, 'close');
    },
  };
}

/** The milliseconds that `work` takes for each item. */
export async function timeEach<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  for (const item of items) {
    const start = performance.now();
    await work(item);
    times.push(performance.now() - start);
  }
  return times;
}

export function spreadOf(times: number[]) {
  const at = (share: number) => +quantileOfSorted(sorted(times), share).toFixed(2);
  return { 'median ms': at(0.5), '95th percentile': at(0.95) };
}

/** Imports the hospital's patients of some parts of the reference split as a cohort. */
export function importHospital(home: string, name: 'A' | 'B', cohort: string, ...parts: string[]): void {
  const folder = emptyHome('part');
  mkdirSync(folder);
  for (const id of recordIds(hospital(name))) {
    if (parts.includes(referencePart(id))) linkSync(join(hospital(name), `${id}.psv`), join(folder, `${id}.psv`));
  }
  cli(home, 'cohort', 'import', folder, '--format', 'physionet2019', '--name', cohort, '--replace');
}

/** A copy of the reference home, to be changed. */
export function copyOfReference(name: string): string {
  cpSync(referenceHome(), emptyHome(name), { recursive: true });
  return join(BENCH, name);
}
