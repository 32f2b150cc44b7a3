import { readCard, readModel } from '../predictors/model-files.ts';
import type { AuditFilter } from '../store/audit-log.ts';
import { Problem } from '../support/problem.ts';
import type { AdaptationRecord } from './adapt.ts';
import { modelReliance } from './reliance.ts';
import type { ModelChoice, Workspace } from './workspace.ts';

/** A version whose card cannot be read is noted and left out, so that another can still be chosen. */
export function listModels(workspace: Workspace) {
  return workspace.versions().flatMap((registered) => {
    try {
      const { family, era, simulated, adaptation, performance } = readCard(workspace.home, registered.version);
      return { ...registered, family, era, simulated, adaptation, performance };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      workspace.progress.note(`Not listed: ${error.message}`);
      return [];
    }
  });
}

function reviewOf({ records }: Workspace, version: string) {
  return records.audit.list({ version, kind: 'adaptation', limit: 1 })[0]?.detail as AdaptationRecord | undefined;
}

/** A version's card: what it is, what it learnt from, how it did and, if it was adapted, how it was judged. */
export async function showModel(workspace: Workspace, choice: ModelChoice) {
  const { task, ...registered } = workspace.resolve(choice);
  const { version } = registered;
  const history = workspace.records.audit
    .list({ version })
    .map(({ seq, at, kind, actor }) => ({ seq, at, kind, actor }));
  const { typical, ...card } = readCard(workspace.home, version);
  // The card of a version whose other files are damaged is still worth reading.
  const reliance = await workspace
    .model({ modelVersion: version })
    .then(modelReliance)
    .catch((error) => {
      if (!(error instanceof Problem)) throw error;
      return void workspace.progress.note(`Process reliance was not measured: ${error.message}`);
    });
  return { ...registered, ...card, reliance, review: reviewOf(workspace, version), history };
}

export type ModelCard = Awaited<ReturnType<typeof showModel>>;

export interface Switch extends ModelChoice {
  /** Who asks, if not the workspace's own actor. */
  actor?: string;
  reason?: string;
  /** Promotes a candidate that failed the acceptance rules. */
  force?: boolean;
}

export async function promoteModel(
  workspace: Workspace,
  { reason, force, actor = workspace.actor, ...choice }: Switch,
) {
  const { task, version, standing } = workspace.resolve(choice);
  const toReplace = () => {
    const serving = workspace.resolve({ task }).version;
    if (serving === version) throw new Problem('already_exists', `${version} already serves ${task}`);
    return serving;
  };
  const compared = toReplace();
  const review = reviewOf(workspace, version);
  if (standing === 'rejected' && !(force && reason)) {
    throw new Problem(
      'rejected_candidate',
      `${version} failed the acceptance rules (${review?.reasons.join('; ')}). To promote it anyway, force it and give a reason`,
    );
  }
  // Loading it shows that its files are whole before it serves.
  const model = await workspace.model({ modelVersion: version });
  const { latestCases, stabilityIfPossible } = await import('./stability.ts');
  const measure = async () =>
    stabilityIfPossible(
      workspace,
      await workspace.model({ modelVersion: compared }),
      model,
      latestCases(workspace, task),
    );
  // A serving model that will not load is a reason to promote another, and must not stand in the way.
  const measured = (review?.parent === compared && review.stability) || (await measure().catch(() => undefined));
  const { registry, audit } = workspace.records;
  let [previous, stability] = [compared, measured];
  audit.record(() => {
    // Another command may have switched versions in the meantime.
    previous = toReplace();
    if (previous !== compared) stability = undefined;
    registry.activate(task, version);
    const detail = { previous, era: model.era, reason, forced: standing === 'rejected', stability };
    return { kind: 'promotion', actor, task, version, detail };
  });
  return { task, version, previous, era: model.era, active: true, jaccard: stability?.oneEra.jaccard ?? null };
}

/** Weights, thresholds and era belong to a version, so they return together. */
export function rollBackModel(workspace: Workspace, { task: named, reason, actor = workspace.actor }: Switch) {
  const { task } = workspace.resolve({ task: named });
  const { registry, audit } = workspace.records;
  const { version, detail } = audit.record(() => {
    const previous = registry.current(task)!.version;
    const restored = registry.rollBack(task);
    if (!restored)
      throw new Problem('no_model', `No version served ${task} before ${previous}, so there is none to go back to`);
    // Reading it shows that its weights are whole before it serves.
    const { era } = readModel(workspace.home, restored).card;
    return {
      kind: 'rollback',
      actor,
      task,
      version: restored,
      detail: { previous, era, reason },
    };
  });
  return { task, version: version!, ...(detail as { previous: string; era: ModelCard['era'] }), active: true };
}

export function listAudit(workspace: Workspace, filter: AuditFilter) {
  return workspace.existingRecords?.audit.list(filter) ?? [];
}

export function verifyAudit(workspace: Workspace, known?: string) {
  if (!workspace.existingRecords)
    throw new Problem('not_found', `${workspace.home.root} has no audit log; name the right --home`);
  const { fault, ...result } = workspace.records.audit.verify(known);
  return { valid: !fault, ...result, fault };
}
