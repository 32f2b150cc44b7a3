import { z } from 'zod';
import { eraSchema } from '../clinical/era.ts';
import type { Task } from '../clinical/task.ts';
import type { Basis } from '../predictors/linear/basis.ts';
import { refuseNewer } from '../store/formats.ts';
import { sha256 } from '../support/bytes.ts';
import { quoted } from '../support/format.ts';
import { located, Problem } from '../support/problem.ts';
import { readJson } from '../support/text-file.ts';
import { validate } from '../support/validate.ts';

export const FORMAT = { format: 'anamnesis-coefficients', formatVersion: 1 } as const;

const digest = z.string().regex(/^[0-9a-f]{64}$/, 'expected a SHA-256 digest');
/** Far beyond any real one, yet small enough that no logit overflows. */
const bounded = z.number().min(-1e9).max(1e9);

const labelSchema = z.strictObject({
  /** Of the label's rule and horizon. */
  definition: digest,
  patients: z.int().positive(),
  penalty: z.strictObject({ strength: z.number().min(0), l1Share: z.number().min(0).max(1) }),
  intercept: bounded,
  /** By input. One that is left out has no weight. */
  terms: z.record(z.string(), z.strictObject({ weight: bounded, centre: bounded })),
});

const fileSchema = z.strictObject({
  format: z.literal(FORMAT.format),
  formatVersion: z.literal(FORMAT.formatVersion),
  name: z.string().min(1).max(200),
  task: z.string(),
  representation: z.strictObject({ kind: z.enum(['features', 'last-layer']), digest }),
  origin: z.strictObject({
    cohort: z.string(),
    site: z.string().optional(),
    years: eraSchema.optional(),
    simulated: z.boolean(),
  }),
  labels: z.record(z.string(), labelSchema),
});

/** All that one period or site gives to another. */
export type CoefficientFile = z.infer<typeof fileSchema>;

export function readCoefficients(path: string): CoefficientFile {
  const content = readJson(path, z.unknown());
  const header = z.object({ format: fileSchema.shape.format, formatVersion: z.int() }).safeParse(content).data;
  if (!header)
    throw new Problem(
      'malformed_file',
      `${path} is not a coefficient file; write one with \`anamnesis coefficients\``,
    );
  refuseNewer(path, header.formatVersion, FORMAT.formatVersion);
  return located(path, () => validate(fileSchema, content, 'malformed_file'));
}

export function definitionOf({ labels, horizon }: Task, label: number): string {
  return sha256(JSON.stringify([labels[label]!.rule, horizon]));
}

/** Refuses coefficients that would mean something else in `basis`, or for the labels of `task`. */
export function checkMatch(
  file: CoefficientFile,
  task: Task,
  basis: Pick<Basis, 'kind' | 'digest' | 'names'>,
): void {
  const refuse = (reason: string) => {
    throw new Problem('invalid_input', reason);
  };
  const { kind, digest } = file.representation;
  if (file.task !== task.id) refuse(`it is for the task ${quoted(file.task)}, and the model for ${task.id}`);
  if (kind !== basis.kind)
    refuse(`its representation is ${kind}, not ${basis.kind}; write it again with --representation ${basis.kind}`);
  if (digest !== basis.digest) {
    refuse(
      `it belongs to ${kind === 'features' ? 'other inputs or another window' : 'another network'} ` +
        `(${digest.slice(0, 10)}, not ${basis.digest.slice(0, 10)}); write it again with this ${kind === 'features' ? 'task' : 'model'}`,
    );
  }
  if (!task.labels.some(({ id }) => Object.hasOwn(file.labels, id)))
    refuse(`it has none of the model's labels (${task.labels.map(({ id }) => id).join(', ')})`);
  task.labels.forEach(({ id }, label) => {
    const own = file.labels[id];
    if (own && own.definition !== definitionOf(task, label)) refuse(`its label ${id} has another rule or horizon`);
    const stranger = Object.keys(own?.terms ?? {}).find((name) => !basis.names.includes(name));
    if (stranger !== undefined) refuse(`its label ${id} has a term for ${quoted(stranger)}, which is not an input`);
  });
}
