import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { type Logger, pino } from 'pino';
import { Problem, systemCodeOf } from '../support/problem.ts';
import { readText } from '../support/text-file.ts';
import { keepWarm } from '../workflows/serving.ts';
import { noteConnection } from '../workflows/turns.ts';
import { watchForDrift } from '../workflows/watch.ts';
import type { Workspace } from '../workflows/workspace.ts';
import { hasAuthentication, isExposed } from './access.ts';
import { createApp } from './app.ts';

const SHUTDOWN_GRACE_MS = 10_000;
const REQUEST_TIMEOUT_MS = 60_000;
/** Longer than proxies keep an idle connection, so that we never close one as a request sets out on it. */
const KEEP_ALIVE_MS = 75_000;

export interface RunningServer {
  url: string;
  /** Lets requests in flight finish. */
  close(): Promise<void>;
}

/** `address` overrides the settings. Port 0 takes any free one. */
export async function startServer(
  workspace: Workspace,
  address: { host?: string; port?: number },
  logger: Logger = pino({ base: undefined }, process.stderr),
): Promise<RunningServer> {
  const settings = workspace.settings.server;
  settings.host = address.host ?? settings.host;
  const { host, tlsCertificate, tlsKey } = settings;
  const port = address.port ?? settings.port;
  if (isExposed(workspace) && !hasAuthentication(workspace)) {
    throw new Problem(
      'invalid_input',
      'Serving beyond loopback needs authentication; make a key with `anamnesis key create`, or name a client in cdsHooks.clients',
    );
  }
  const app = createApp(workspace, logger);
  const pem = (path: string) => readText(resolve(workspace.home.root, path));
  const server = tlsCertificate
    ? createTlsServer({ cert: pem(tlsCertificate), key: pem(tlsKey) }, app)
    : createServer(app);
  server.requestTimeout = REQUEST_TIMEOUT_MS;
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.on('connection', noteConnection);

  const stopWarming = await keepWarm(workspace);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    stopWarming();
    if (!['EADDRINUSE', 'EACCES'].includes(systemCodeOf(error) ?? '')) throw error;
    throw new Problem('busy', `Port ${port} is taken or not allowed; choose another with --port`);
  }
  const stopWatching = watchForDrift(workspace, (message) =>
    logger[message.failure ? 'error' : 'info'](message, 'monitor'),
  );
  return {
    url: `${tlsCertificate ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      stopWarming();
      stopWatching();
      // A connection that is kept alive becomes idle only once its answer is out.
      const sweep = setInterval(() => server.closeIdleConnections(), 50);
      const deadline = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
      await once(server.close(), 'close');
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}
