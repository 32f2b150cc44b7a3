import { type Examples, onePerPatient, selectExamples } from '../clinical/examples.ts';
import { joinExamples } from '../cohort/features.ts';
import { readsProcess, without } from '../explain/ablation.ts';
import { type Reliance, type RelianceSummary, relianceOf, summariseReliance } from '../explain/reliance.ts';
import { logOddsOf, type Model } from '../predictors/model.ts';
import { remember } from '../support/collections.ts';

/** [examples, labels], given the model's log-odds. Absent for a model that reads nothing of the process. */
export async function reliancesOf(
  model: Model,
  examples: Examples,
  scoring: Float64Array | Promise<Float64Array>,
): Promise<Reliance[] | undefined> {
  if (!model.typical || !readsProcess(examples.layout)) return undefined;
  const halves = (['process', 'physiology'] as const).map((family) => without(family, examples, model.typical!));
  const [logOdds, scores] = await Promise.all([scoring, logOddsOf(model, joinExamples(model.task, halves))]);
  return Array.from(logOdds, (whole, cell) => relianceOf(whole, scores[cell]!, scores[logOdds.length + cell]!));
}

type LabelReliance = RelianceSummary & { label: string };

const summaries = new WeakMap<Model, Promise<LabelReliance[] | undefined>>();

/** Each label's index over one hour of each validation patient that the version remembers. */
export function modelReliance(model: Model): Promise<LabelReliance[] | undefined> {
  return remember(summaries, model, async () => {
    const { holdout } = model.memory();
    const examples = selectExamples(holdout, onePerPatient(holdout));
    const reliances = await reliancesOf(model, examples, await logOddsOf(model, examples));
    return (
      reliances &&
      examples.layout.labels.map((label, index, { length }) => ({
        label,
        ...summariseReliance(reliances.filter((_, cell) => cell % length === index)),
      }))
    );
  });
}
