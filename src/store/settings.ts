import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { findVariable } from '../clinical/catalogue.ts';
import { located } from '../support/problem.ts';
import { readJson } from '../support/text-file.ts';
import { parseJson, validate } from '../support/validate.ts';
import type { Home } from './home.ts';

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).prefault({} as never);
const share = z.number().min(0).max(1);

const webAddress = z.url({ protocol: /^https?$/ });
const origin = webAddress.transform((address) => new URL(address).origin);
const variable = z.string().refine(findVariable, 'not a variable of the catalogue');

const cdsClient = z
  .strictObject({
    issuer: z.string().min(1),
    /** Its public keys, or the address at which it publishes them. */
    jwks: z.object({ keys: z.array(z.looseObject({ kty: z.string() })).min(1) }).optional(),
    jku: webAddress.optional(),
  })
  .refine(({ jwks, jku }) => Boolean(jwks) !== Boolean(jku), 'give either "jwks" or "jku"');

const settingsSchema = z.strictObject({
  server: section({
    host: z.string().min(1).default('127.0.0.1'),
    port: z.int().min(0).max(65535).default(8080),
    /** The address that callers use, where a proxy stands in front. */
    publicUrl: webAddress.or(z.literal('')).default(''),
    allowedHosts: z.array(z.string().min(1)).default([]),
    corsOrigins: z.array(origin).default([]),
    tlsCertificate: z.string().default(''),
    tlsKey: z.string().default(''),
    maxBodyMegabytes: z.number().positive().max(256).default(10),
    requestsPerMinute: z.int().min(1).default(30_000),
    maxInFlight: z.int().min(1).default(128),
  }).refine(
    ({ tlsCertificate, tlsKey }) => Boolean(tlsCertificate) === Boolean(tlsKey),
    'give tlsCertificate and tlsKey together',
  ),
  search: section({
    /** The nodes of an OpenSearch cluster. With none, the search is embedded. */
    urls: z
      .array(
        webAddress.refine(
          (url) => !/^[^/]*\/\/[^/]*@/.test(url),
          'give search.username and OPENSEARCH_PASSWORD instead',
        ),
      )
      .default([]),
    username: z.string().default(''),
    /** A PEM file with the authority of the cluster's certificates. */
    certificate: z.string().default(''),
    /** What the names of this home's indexes start with. */
    index: z
      .string()
      .regex(/^[a-z0-9][a-z0-9_-]{0,99}$/, 'use lower-case letters, digits, _ and -')
      .default('anamnesis'),
    shards: z.int().min(1).max(1024).default(2),
    /** The copies of each shard, as far as there are nodes for them. */
    replicas: z.int().min(0).max(10).default(1),
  }),
  cdsHooks: section({
    fhirServers: z.array(webAddress).default([]),
    clients: z.array(cdsClient).default([]),
    cardsBelowThreshold: z.boolean().default(false),
  }),
  fhir: section({
    codes: z.record(z.string().regex(/^[^|]+\|.+$/, 'write a code as system|code'), variable).default({}),
    icuLocations: z.array(z.string().min(1)).default([]),
  }),
  drift: section({
    /** The most recent patients that the server's monitor judges. */
    windowPatients: z.int().min(100).default(1000),
    minPatients: z.int().min(100).default(300),
    /** The fewest patients, with a label and without it, on whom its AUROC is judged. */
    minPositives: z.int().min(10).default(30),
    /** 0 turns the server's monitor off. */
    checkEverySeconds: z.number().min(0).max(604_800).default(300),
  }).refine(
    ({ windowPatients, minPatients }) => minPatients <= windowPatients,
    'minPatients must not exceed windowPatients',
  ),
  adaptation: section({
    /** Whether drift found by the server's monitor starts an adaptation. */
    automatic: z.boolean().default(true),
    /** How it adapts then. The default needs a model whose streams can be told apart. */
    strategy: z.enum(['selective', 'recalibrate', 'full', 'retrain']).default('selective'),
    /** Whether a candidate that passes waits for `model promote`. */
    requireApproval: z.boolean().default(false),
  }),
  acceptance: section({
    maxRecentLoss: share.default(0.01),
    maxEarlierLoss: share.default(0.05),
    minAuroc: share.default(0.55),
    maxCalibrationError: share.default(0.05),
    maxRiskRatio: z.number().min(1).default(1.25),
  }),
});

export type Settings = z.output<typeof settingsSchema>;

export const settingsPath = (home: Home) => join(home.root, 'anamnesis.json');

/** drift.minPatients is ANAMNESIS_DRIFT_MIN_PATIENTS. */
const variableFor = (group: string, key: string) =>
  `ANAMNESIS_${`${group}_${key}`.replace(/[A-Z]/g, '_$&')}`.toUpperCase();

/** The home's settings file, if it has one, under any overrides from the environment. */
export function readSettings(home: Home, environment = process.env): Settings {
  const path = settingsPath(home);
  const settings = existsSync(path) ? readJson(path, settingsSchema) : settingsSchema.parse({});
  const used: string[] = [];
  for (const [group, values] of Object.entries<Record<string, unknown>>(settings)) {
    for (const [key, current] of Object.entries(values)) {
      const text = environment[variableFor(group, key)]?.trim();
      if (!text) continue;
      used.push(variableFor(group, key));
      values[key] = located(variableFor(group, key), () => asTypeOf(current, text));
    }
  }
  return located(used.join(', '), () => validate(settingsSchema, settings));
}

function asTypeOf(current: unknown, text: string): unknown {
  if (typeof current === 'number') return Number(text);
  if (typeof current === 'boolean') return { true: true, false: false }[text.toLowerCase()] ?? text;
  if (typeof current === 'string') return text;
  return /^[[{]/.test(text) ? parseJson(text) : text.split(',').map((item) => item.trim());
}
