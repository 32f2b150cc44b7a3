import type { z } from 'zod';
import type { Role } from '../store/keys.ts';
import type { Retry } from '../workflows/served.ts';
import type { Workspace } from '../workflows/workspace.ts';

export interface Caller {
  /** As the audit log names it. */
  actor: string;
  role: Role;
}

export interface Call<Query, Body> {
  workspace: Workspace;
  /** The path's one parameter, if it has one. */
  id: string;
  query: Query;
  body: Body;
  caller: Caller;
  retry?: Retry;
}

/** A body that is already text. */
export class Verbatim {
  constructor(
    readonly text: string,
    readonly headers: Record<string, string> = {},
  ) {}
}

/** Routing, access, validation and the OpenAPI document all come from this one description. */
export interface Route<Query extends z.ZodObject = z.ZodObject, Body extends z.ZodType = z.ZodType> {
  name: string;
  method: 'get' | 'post';
  path: string;
  summary: string;
  /** Who may call it besides a steward, who may call anything. */
  access: 'public' | readonly Role[];
  query?: Query;
  body?: Body;
  /** Whether it takes an Idempotency-Key. */
  idempotent?: true;
  /** Whether it is answered under overload too. */
  neverShed?: true;
  response: z.ZodType;
  mediaType?: string;
  handle(call: Call<z.output<Query>, z.output<Body>>): unknown;
}

export const route = <Query extends z.ZodObject, Body extends z.ZodType>(described: Route<Query, Body>) =>
  described as unknown as Route;

export const CLINICIANS = ['clinician'] as const;
export const ANY_ROLE = ['clinician', 'librarian'] as const;
export const STEWARDS = [] as const;
