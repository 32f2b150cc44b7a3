import { z } from 'zod';
import { readiness } from '../../workflows/serving.ts';
import type { Metrics } from '../metrics.ts';
import { openApiDocument } from '../openapi.ts';
import { ANY_ROLE, type Route, route, Verbatim } from '../route.ts';
import { GOVERNANCE_ROUTES } from './governance.ts';
import { INTEROPERATION_ROUTES } from './interoperation.ts';
import { LIBRARY_ROUTES } from './library.ts';
import { PREDICTION_ROUTES } from './predictions.ts';

export function allRoutes(metrics?: Metrics): Route[] {
  const status = z.looseObject({ status: z.string() });
  const routes: Route[] = [
    ...PREDICTION_ROUTES,
    ...LIBRARY_ROUTES,
    ...INTEROPERATION_ROUTES,
    ...GOVERNANCE_ROUTES,
    route({
      name: 'health',
      method: 'get',
      path: '/healthz',
      summary: 'Whether the process answers',
      access: 'public',
      response: status,
      handle: () => ({ status: 'ok' }),
    }),
    route({
      name: 'readiness',
      method: 'get',
      path: '/readyz',
      summary: 'Whether there is a model or corpus to serve, and all of it loads; 503 if not',
      access: 'public',
      response: status,
      handle: ({ workspace }) => readiness(workspace),
    }),
    route({
      name: 'metrics',
      method: 'get',
      path: '/metrics',
      summary: 'Prometheus metrics',
      neverShed: true,
      access: ANY_ROLE,
      mediaType: 'text/plain',
      response: z.string(),
      handle: async () =>
        new Verbatim(await metrics!.registry.metrics(), { 'Content-Type': metrics!.registry.contentType }),
    }),
    route({
      name: 'openApi',
      method: 'get',
      path: '/openapi.json',
      summary: 'This interface, as OpenAPI 3.1',
      access: 'public',
      response: z.looseObject({}),
      handle: () => openApiDocument(routes),
    }),
  ];
  return routes;
}
