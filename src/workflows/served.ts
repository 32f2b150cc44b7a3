import { variableNamed } from '../clinical/catalogue.ts';
import type { SetAside } from '../clinical/stay.ts';
import { obstacleAt } from '../cohort/features.ts';
import { noCorpus } from '../corpus/corpus.ts';
import type { Prediction } from '../explain/prediction.ts';
import type { LoggedPrediction } from '../store/prediction-log.ts';
import { Problem } from '../support/problem.ts';
import { explainedPrediction } from './predict.ts';
import { type PredictionRequest, stayOf } from './requests.ts';
import { inTurn } from './turns.ts';
import type { Workspace } from './workspace.ts';

/** A caller's idempotency key, with a digest of what it asked under that key. */
export interface Retry {
  key: string;
  digest: string;
}

/** An answer as JSON: the very text that is stored. */
export interface Served {
  id: string;
  json: string;
}

function earlierAnswer({ existingRecords }: Workspace, retry: Retry | undefined): Served | undefined {
  const earlier = retry && existingRecords?.predictions.underKey(retry.key);
  if (!earlier) return undefined;
  if (earlier.digest === retry.digest) return { id: earlier.id, json: earlier.response };
  throw new Problem('idempotency_mismatch', 'This Idempotency-Key was used for another request; use a new one');
}

/** A request's stay and model, unless there can be no prediction. */
export async function predictable(workspace: Workspace, request: PredictionRequest) {
  const read = stayOf(request);
  const model = await workspace.model(request);
  const obstacle = obstacleAt(model.task, read.stay, request.hour);
  if (obstacle) throw withSetAside(obstacle, read.setAside);
  return { model, read };
}

/** Answers a request and stores the answer. A retry gets the first answer again, and stores nothing. */
export async function servePrediction(
  workspace: Workspace,
  request: PredictionRequest,
  retry?: Retry,
): Promise<Served> {
  const earlier = earlierAnswer(workspace, retry);
  if (earlier) return earlier;
  const { model, read } = await predictable(workspace, request);
  const prediction = await workspace.shelf.read((library) => {
    const explain = () => explainedPrediction(model, read, request.hour, request, library);
    // The other modes may wait for an encoder or a cluster.
    return request.queryMode === 'composed' ? inTurn(explain) : explain();
  });
  if (!prediction.corpus) for (const label of prediction.predictions) label.evidenceNote = noCorpus().message;
  prediction.simulated = request.simulated;

  // The same request may have been answered while this one waited.
  const meanwhile = earlierAnswer(workspace, retry);
  if (meanwhile) return meanwhile;
  const now = new Date();
  const admittedAt = request.admittedAt ?? new Date(now.getTime() - request.hour * 3_600_000).toISOString();
  const { id, task, patientId, corpus } = prediction;
  const json = JSON.stringify(prediction);
  workspace.records.predictions.add(
    {
      id,
      task,
      patientId,
      createdAt: now.toISOString(),
      modelVersion: model.version,
      corpusFingerprint: corpus?.fingerprint ?? null,
      request: JSON.stringify({ ...request, task, patientId, admittedAt }),
      response: json,
    },
    prediction.predictions.flatMap(({ evidence, newer }) => [...evidence, ...newer].map((citation) => citation.id)),
    retry,
  );
  workspace.onPrediction(prediction);
  return { id, json };
}

/** Readings in the wrong unit are the usual reason why a full request has too little data. */
function withSetAside(obstacle: Problem, setAside: SetAside[]): Problem {
  if (obstacle.code !== 'insufficient_data' || setAside.length === 0) return obstacle;
  const variables = [...new Set(setAside.map(({ variable }) => variable))].join(', ');
  return new Problem(
    obstacle.code,
    `${obstacle.message}. Impossible readings of ${variables} were set aside; check their units`,
  );
}

export function storedPrediction(workspace: Workspace, id: string): LoggedPrediction {
  const stored = workspace.existingRecords?.predictions.get(id);
  if (stored) return stored;
  throw new Problem('not_found', 'No prediction has this id; use the id from the answer to POST /v1/predictions');
}

/** The readings behind a stored prediction, in the catalogue's units. */
export function storedReadings(workspace: Workspace, id: string) {
  const request = JSON.parse(storedPrediction(workspace, id).request);
  const series = Object.entries(stayOf(request).stay.series).map(([variable, readings]) => {
    const { name, unit, stream, normal, sameAs } = variableNamed(variable);
    return { variable, name, unit, stream, normal: sameAs ? variableNamed(sameAs).normal : normal, ...readings };
  });
  return { admittedAt: request.admittedAt as string, series };
}

export function recentPredictions(workspace: Workspace, limit: number) {
  return (workspace.existingRecords?.predictions.recentPatients(limit) ?? []).map(({ createdAt, response }) => {
    const { id, task, stayId, hour, simulated, predictions } = JSON.parse(response) as Prediction;
    return {
      id,
      task,
      stayId,
      hour,
      simulated,
      createdAt,
      alerts: predictions.flatMap(({ label, alert }) => (alert ? label : [])),
    };
  });
}
