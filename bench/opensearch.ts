import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pRetry from 'p-retry';
import { WORK } from './real-data.ts';

const SCRIPT = fileURLToPath(new URL('../scripts/opensearch.sh', import.meta.url));
const FOLDER = join(WORK, 'opensearch');

/** Starts an empty node on loopback, which joins the one on port `first`. The first call installs it. */
export async function startNode(port: number, first = port) {
  rmSync(join(FOLDER, `node-${port}`), { recursive: true, force: true });
  const child = spawn(SCRIPT, [FOLDER, String(port), String(first)], { stdio: ['ignore', 'ignore', 'pipe'] });
  const [url, exited] = [`http://127.0.0.1:${port}`, once(child, 'close')];
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  const ask = async (path: string, init?: RequestInit) => {
    const response = await fetch(url + path, { headers: { 'content-type': 'application/json' }, ...init });
    if (!response.ok) throw new Error(await response.text());
    return response.json() as Promise<Record<string, never>>;
  };
  await pRetry(() => ask('/_cluster/health?wait_for_status=yellow'), {
    retries: 300,
    factor: 1,
    onFailedAttempt() {
      if (child.exitCode !== null) throw new Error(`OpenSearch did not start: ${log}`);
    },
  });
  return {
    url,
    ask,
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
