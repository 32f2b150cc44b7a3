import { setTimeout } from 'node:timers/promises';
import { variableNamed } from '../clinical/catalogue.ts';
import { StayBuilder } from '../clinical/stay.ts';
import { useSideline } from '../compute/sideline.ts';
import type { Library } from '../corpus/library.ts';
import type { Model } from '../predictors/model.ts';
import { messageOf, Problem } from '../support/problem.ts';
import { prepareEvidence } from './evidence.ts';
import { explainedPrediction } from './predict.ts';
import type { Workspace } from './workspace.ts';

const CORPUS_POLL_MS = 2000;
/** Enough to prepare a small corpus whole. A large one goes on being prepared between requests. */
const HEAD_START_MS = 2000;

/** Loads, compiles and embeds all that a request needs, and keeps it so. Returns the way to stop. */
export async function keepWarm(workspace: Workspace): Promise<() => void> {
  useSideline();
  const activeModels = async () => {
    const models: Model[] = [];
    for (const { version, active } of workspace.versions()) {
      if (active) models.push(await workspace.model({ modelVersion: version }));
    }
    return models;
  };
  // A model or encoder that fails here fails its own requests with the same message; the others are still served.
  const orNote = (work: Promise<unknown>) =>
    work.then(
      () => {},
      (error) => workspace.progress.note(messageOf(error)),
    );
  const warm = async (library: Library, retired: AbortSignal) => {
    for (const model of await activeModels()) {
      await prepareEvidence(library, model, retired);
      if (!retired.aborted) await rehearse(model, library);
    }
    if (!retired.aborted) await library.engine.prepare();
  };
  workspace.prepareLibrary = (...given) => orNote(warm(...given));
  await orNote(activeModels().then((models) => Promise.all(models.map((model) => rehearse(model)))));
  await workspace.shelf.keepFresh();
  await Promise.race([workspace.shelf.prepared, setTimeout(HEAD_START_MS, undefined, { ref: false })]);
  const timer = setInterval(() => void workspace.shelf.keepFresh(), CORPUS_POLL_MS).unref();
  return () => clearInterval(timer);
}

/** One prediction for nobody, which is not stored. */
async function rehearse(model: Model, library?: Library): Promise<void> {
  const hour = model.task.hours.from;
  const builder = new StayBuilder();
  for (const variable of model.task.physiology.values.map(variableNamed))
    builder.observe(variable, hour, variable.plausible[1]);
  const stay = builder.build({ stayId: '', patientId: '', span: { from: 0, to: hour } });
  await explainedPrediction(model, { stay, setAside: [] }, hour, { k: 5, queryMode: 'composed' }, library);
}

/** Ready once there is something to serve, and every active model and the corpus load. */
export async function readiness(workspace: Workspace) {
  const active = workspace.versions().filter((model) => model.active);
  const hasCorpus = await Promise.all(active.map(({ version }) => workspace.model({ modelVersion: version })))
    .then(() => workspace.shelf.read(async (library) => library !== undefined))
    .catch(() => {
      // Anyone may ask, so the cause, which names files, is left to the log and to requests with a key.
      throw new Problem('not_ready', 'An active model or the corpus does not load');
    });
  if (active.length === 0 && !hasCorpus) throw new Problem('not_ready', 'There is no model and no corpus yet');
  return { status: 'ready' };
}
