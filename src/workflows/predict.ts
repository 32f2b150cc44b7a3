import { randomUUID } from 'node:crypto';
import { variableNamed } from '../clinical/catalogue.ts';
import type { Stay } from '../clinical/stay.ts';
import { horizonAt } from '../clinical/task.ts';
import { featuresOf } from '../cohort/columns.ts';
import { examplesOf } from '../cohort/features.ts';
import { findingsAt } from '../cohort/findings.ts';
import { constantAt } from '../cohort/readings.ts';
import type { ReadStay } from '../cohort/source.ts';
import type { Library } from '../corpus/library.ts';
import { type Question, retrieveAll } from '../evidence/retrieve.ts';
import { type Explanation, explain } from '../explain/drivers.ts';
import type { Prediction } from '../explain/prediction.ts';
import { logOddsOf, type Model, uncertaintiesOf } from '../predictors/model.ts';
import { sigmoid } from '../stats/descriptive.ts';
import { significant } from '../support/format.ts';
import { stampOf } from './evidence.ts';
import { attentionOf, attributionsBy } from './explainers.ts';
import { reliancesOf } from './reliance.ts';
import type { PredictionRequest } from './requests.ts';

export type Explainable = Pick<Model, 'task' | 'era' | 'predictor' | 'calibration' | 'typical'>;
export type EvidenceOptions = Pick<PredictionRequest, 'k' | 'queryMode' | 'explainer'>;

/** A prediction with its probabilities, one for each label, and as yet no reasons. */
export function barePrediction(
  model: Model,
  stay: Stay,
  hour: number,
  probabilities: ArrayLike<number>,
): Prediction {
  const { task, version, era, simulated, calibration } = model;
  return {
    id: randomUUID(),
    task: task.id,
    stayId: stay.stayId,
    patientId: stay.patientId,
    hour,
    horizon: horizonAt(task, hour),
    model: { version, era, simulated },
    predictions: Array.from(probabilities, (exact, label) => {
      const [probability, threshold] = [significant(exact), significant(calibration[label]!.threshold)];
      const alert = probability >= threshold;
      return { label: task.labels[label]!.id, probability, alert, threshold, drivers: [], evidence: [], newer: [] };
    }),
  };
}

/** Each label's explanation, with the question that it puts to the literature. */
export async function reasonsFor(
  model: Explainable,
  stay: Stay,
  hour: number,
  { k, queryMode, explainer = 'native' }: EvidenceOptions,
  example = examplesOf(model.task, stay, [hour]),
): Promise<(Explanation & Question)[]> {
  const { task, era } = model;
  const findings = findingsAt(task, stay, hour);
  const age = constantAt(stay, 'age', hour);
  return (await attributionsBy(explainer, model, example)).map((attribution, label) => ({
    ...explain(example.layout, attribution, findings),
    topic: task.labels[label]!.topic,
    era,
    age: Number.isNaN(age) ? undefined : age,
    mode: queryMode,
    k,
  }));
}

/** The prediction at `hour` with its drivers and, given a library, its evidence. */
export async function explainedPrediction(
  model: Model,
  { stay, setAside }: ReadStay,
  hour: number,
  options: EvidenceOptions,
  library: Library | undefined,
): Promise<Prediction> {
  const example = examplesOf(model.task, stay, [hour]);
  const scoring = logOddsOf(model, example);
  const [logOdds, reliances, uncertainties, questions] = await Promise.all([
    scoring,
    reliancesOf(model, example, scoring),
    scoring.then((own) => uncertaintiesOf(model, example, own)),
    reasonsFor(model, stay, hour, options, example),
  ]);
  const prediction = barePrediction(model, stay, hour, logOdds.map(sigmoid));
  const evidence = library && (await retrieveAll(library, questions));
  for (const [label, reasons] of questions.entries()) {
    const { drivers, otherAttribution, completenessError } = reasons;
    const reliance = reliances?.[label];
    Object.assign(
      prediction.predictions[label]!,
      uncertainties?.[label],
      { completenessError, drivers, otherAttribution, reliance },
      evidence?.[label],
    );
  }
  return {
    ...prediction,
    attention: options.explainer === 'attention' ? await attentionOf(model, example) : undefined,
    corpus: library && stampOf(library),
    setAside: setAside.filter((reading) => (reading.hour ?? 0) <= hour),
    unused: unusedVariables(model, stay, hour),
  };
}

function unusedVariables({ task }: Model, { series, context }: Stay, hour: number): string[] {
  const { physiology, treatment } = featuresOf(task);
  const read = new Set([...physiology, ...treatment].map(({ variable }) => variable));
  for (const { variable } of treatment) read.add(variableNamed(variable).firstTimeOf ?? variable);
  const given = [...Object.keys(context), ...Object.keys(series).filter((id) => series[id]!.hours[0]! <= hour)];
  return given.filter((id) => {
    const { sameAs = id, partOf = id, stream } = variableNamed(id);
    return stream !== 'outcome' && !read.has(id) && !read.has(sameAs) && !read.has(partOf);
  });
}
