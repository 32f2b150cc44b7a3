import cors from 'cors';
import express, { type Express, type RequestHandler } from 'express';
import helmet from 'helmet';
import type { Logger } from 'pino';
import { sha256 } from '../support/bytes.ts';
import { groupBy } from '../support/collections.ts';
import { Problem } from '../support/problem.ts';
import { validate } from '../support/validate.ts';
import type { Workspace } from '../workflows/workspace.ts';
import { authoriser, hostAndOrigin } from './access.ts';
import { loadShedder, rateLimiter } from './limits.ts';
import { type Metrics, metricsFor } from './metrics.ts';
import { IMPORT_MAP_HASH, pages } from './pages.ts';
import { problemHandler } from './problems.ts';
import { type Route, Verbatim } from './route.ts';
import { allRoutes } from './routes/all.ts';

const MAX_KEY_LENGTH = 200;

const securityHeaders = helmet({
  contentSecurityPolicy: {
    useDefaults: false,
    directives: {
      defaultSrc: "'self'",
      scriptSrc: ["'self'", IMPORT_MAP_HASH],
      imgSrc: ["'self'", 'data:'],
      baseUri: "'none'",
      formAction: "'none'",
      frameAncestors: "'none'",
    },
  },
  // Under no-referrer a browser would hide the console's own origin from the check of origins.
  referrerPolicy: { policy: 'same-origin' },
});

/** Logs and counts the route's pattern, never the address or body, which may hold patient data. */
function observer(logger: Logger, metrics: Metrics): RequestHandler {
  return (request, response, next) => {
    const start = performance.now();
    response.set('Cache-Control', 'no-store').on('finish', () => {
      const ms = Math.round(10 * (performance.now() - start)) / 10;
      const { statusCode: status, locals } = response;
      const seen = { method: request.method, route: String(request.route?.path ?? 'none'), status };
      metrics.requests.observe(seen, ms / 1000);
      logger.info({ ...seen, problem: locals.problem, actor: locals.caller?.actor, ms }, 'request');
    });
    next();
  };
}

function handlerFor(workspace: Workspace, route: Route): RequestHandler {
  return async (request, response) => {
    if (route.body && request.body === undefined)
      throw new Problem('unsupported_media_type', 'Send a JSON body, with Content-Type: application/json');
    const { caller } = response.locals;
    const key = route.idempotent && request.get('Idempotency-Key');
    if (key && key.length > MAX_KEY_LENGTH)
      throw new Problem('invalid_input', `Idempotency-Key: use at most ${MAX_KEY_LENGTH} characters`);
    const result = await route.handle({
      workspace,
      caller,
      id: String(request.params.id),
      query: route.query ? validate(route.query, request.query) : {},
      body: route.body && validate(route.body, request.body),
      retry: key
        ? {
            key: `${caller.actor}\n${route.name}\n${key}`,
            digest: sha256(JSON.stringify([request.query, request.body])),
          }
        : undefined,
    });
    response.type(route.mediaType ?? 'json');
    if (result instanceof Verbatim) response.set(result.headers).send(result.text);
    else response.send(JSON.stringify(result));
  };
}

export function createApp(workspace: Workspace, logger: Logger): Express {
  const { corsOrigins, maxBodyMegabytes, requestsPerMinute, maxInFlight } = workspace.settings.server;
  const metrics = metricsFor(workspace);
  const routes = allRoutes(metrics);
  const app = express().disable('etag');
  app.use(observer(logger, metrics), securityHeaders, hostAndOrigin(workspace));
  if (corsOrigins.length > 0)
    app.use(cors({ origin: corsOrigins, exposedHeaders: ['Content-Location', 'Retry-After'], maxAge: 600 }));
  app.use(pages(routes));

  // A body is read only once its sender is known and within the limits.
  const authorise = authoriser(workspace);
  const [limiter, shedder] = [rateLimiter(requestsPerMinute), loadShedder(maxInFlight)];
  const limitsOn = ({ neverShed }: Route) => (neverShed ? [limiter] : [limiter, shedder]);
  const json = express.json({
    limit: maxBodyMegabytes * 2 ** 20,
    type: ['application/json', 'application/fhir+json'],
  });
  for (const [path, methods] of groupBy(routes, (route) => route.path)) {
    for (const route of methods)
      app[route.method](
        path,
        route.access === 'public' ? [] : [authorise(route), ...limitsOn(route), json],
        handlerFor(workspace, route),
      );
    const allowed = methods.map(({ method }) => method.toUpperCase()).join(', ');
    app.all(path, (_, response) => {
      response.set('Allow', allowed);
      throw new Problem('method_not_allowed', `Use ${allowed} here`);
    });
  }
  app.use(() => {
    throw new Problem('not_found', 'No such route; /docs lists them');
  });
  return app.use(problemHandler(logger));
}
