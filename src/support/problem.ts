/** Every expected failure, by its stable code, with the HTTP status that reports it. */
export const PROBLEM_STATUS = {
  invalid_input: 400,
  malformed_json: 400,
  unknown_variable: 400,
  unknown_unit: 400,
  malformed_file: 400,
  unauthenticated: 401,
  forbidden: 403,
  forbidden_host: 403,
  forbidden_origin: 403,
  not_found: 404,
  method_not_allowed: 405,
  already_exists: 409,
  no_model: 409,
  rejected_candidate: 409,
  no_corpus: 409,
  encoder_mismatch: 409,
  missing_prefetch: 412,
  too_large: 413,
  unsupported_media_type: 415,
  hour_not_valid: 422,
  outside_population: 422,
  insufficient_data: 422,
  idempotency_mismatch: 422,
  rate_limited: 429,
  damaged_data: 500,
  newer_format: 500,
  internal_error: 500,
  pubmed_failed: 502,
  encoder_unavailable: 503,
  search_unavailable: 503,
  busy: 503,
  not_ready: 503,
  storage_full: 507,
} as const;

export type ProblemCode = keyof typeof PROBLEM_STATUS;

/** A failure that the user can mend. The message names the cause and the mend, and is shown as it is. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    message: string,
  ) {
    super(message);
  }

  /** The same problem, prefixed with the field or line where it arose. */
  at(place: string): Problem {
    return new Problem(this.code, `${place}: ${this.message}`);
  }
}

/** Runs `work`, adding the place to any problem that it throws. */
export function located<T>(place: string | (() => string), work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Problem ? error.at(typeof place === 'string' ? place : place()) : error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and SQLite put on their errors, such as ENOENT. */
export function systemCodeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
