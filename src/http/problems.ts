import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { storageProblemOf } from '../store/faults.ts';
import { PROBLEM_STATUS, Problem, systemCodeOf } from '../support/problem.ts';

export function documentOf({ code, message }: Problem) {
  const status = PROBLEM_STATUS[code];
  return { type: 'about:blank', title: STATUS_CODES[status], status, code, detail: message };
}

/** The problem behind an error of ours, of Express or of its body parser; nothing for an unexpected one. */
function problemOf(error: unknown): Problem | undefined {
  if (error instanceof Problem) return error;
  const ofStorage = storageProblemOf(error);
  if (ofStorage) return ofStorage;
  const { type, limit = 0, status = 500 } = error as { type?: string; limit?: number; status?: number };
  // The parser's own message quotes the body, which holds patient data.
  if (type === 'entity.parse.failed') return new Problem('malformed_json', 'The body is not a valid JSON object');
  if (type === 'entity.too.large') {
    return new Problem('too_large', `The body is over the limit of ${limit / 2 ** 20} MB; send fewer observations`);
  }
  if (status === 404) return new Problem('not_found', 'No such file');
  if (status === 415) return new Problem('unsupported_media_type', 'Send the body as UTF-8, plain or gzipped');
  return status < 500 ? new Problem('invalid_input', 'The address or the body could not be decoded') : undefined;
}

/** Answers every failure with an RFC 9457 problem document. */
export function problemHandler(logger: Logger): ErrorRequestHandler {
  return (error, _request, response, _next) => {
    const expected = problemOf(error);
    // Only where it happened: an error's message may quote a patient's values.
    if (!expected)
      logger.error({ name: error?.name, code: systemCodeOf(error), at: framesOf(error) }, 'unexpected error');
    const document = documentOf(expected ?? new Problem('internal_error', 'The server failed; its log says where'));
    response.locals.problem = document.code;
    response.status(document.status).type('application/problem+json').json(document);
  };
}

function framesOf(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack ?? '').replace(error.message, '') : '';
  return stack.split('\n').flatMap((line) => /^\s+at (.*)/.exec(line)?.[1] ?? []);
}
