import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { tinyBert } from './tiny-bert.ts';

/** A model hub on loopback at which every id is the tiny encoder. Gives the environment that points to it. */
export async function hubStandIn() {
  const folder = tinyBert();
  const server = createServer(({ url }, response) => {
    const path = join(folder, url.split('/resolve/main/')[1]);
    if (existsSync(path)) response.end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { HF_ENDPOINT: `http://127.0.0.1:${server.address().port}`, HF_HUB_OFFLINE: '' };
}
