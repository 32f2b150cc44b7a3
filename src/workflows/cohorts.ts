import { TASKS } from '../clinical/tasks.ts';
import {
  type CohortSummary,
  cohortNames,
  type Destination,
  nameTaken,
  openCohort,
  saveCohort,
} from '../cohort/cohort-store.ts';
import { countLabels } from '../cohort/describe.ts';
import { readerFor } from '../cohort/formats/readers.ts';
import { stayOutcomes } from '../cohort/labels.ts';
import { type Simulation, simulateCohort } from '../cohort/simulator.ts';
import type { ReadOptions, StaySource } from '../cohort/source.ts';
import { Problem } from '../support/problem.ts';
import type { Workspace } from './workspace.ts';

export interface StayFiles extends ReadOptions {
  path: string;
  format: string;
}

/** Opens the files for `use`, and clears up after it. */
export async function withStays<T>(
  { home, progress }: Workspace,
  files: StayFiles,
  use: (source: StaySource) => Promise<T>,
): Promise<T> {
  if (files.mapping && !['table', 'meds'].includes(files.format.toLowerCase())) {
    throw new Problem('invalid_input', 'mapping: only the formats table and meds take one');
  }
  const source = await readerFor(files.format)({ ...files, scratch: home.cohorts, progress });
  return use(source).finally(source.close);
}

export async function suggestMapping({ home, progress }: Workspace, path: string) {
  return (await import('../cohort/formats/suggest.ts')).suggestMapping({ path, scratch: home.cohorts, progress });
}

export async function importCohort(workspace: Workspace, request: StayFiles & Destination): Promise<CohortSummary> {
  checkFree(workspace, request);
  return withStays(workspace, request, (source) =>
    store(workspace, request.name, request.format.toLowerCase(), source, request.replace),
  );
}

export async function importSimulation(
  workspace: Workspace,
  request: Simulation & Destination,
): Promise<CohortSummary> {
  checkFree(workspace, request);
  return store(workspace, request.name, 'simulated', simulateCohort(request), request.replace);
}

export function listCohorts({ home }: Workspace): CohortSummary[] {
  return cohortNames(home).map((name) => openCohort(home, name).summary);
}

function checkFree({ home }: Workspace, { name, replace }: Destination): void {
  if (!replace && cohortNames(home).includes(name)) throw nameTaken(name);
}

export async function store(
  { home, progress }: Workspace,
  name: string,
  format: string,
  source: StaySource,
  replace = false,
): Promise<CohortSummary> {
  return saveCohort(home, { name, replace }, async (add) => {
    const patients = new Set<string>();
    const setAside: Record<string, number> = {};
    const outcomes = TASKS.map((): number[][] => []);
    let [stays, readings] = [0, 0];
    progress.step(source.simulated ? 'Simulating stays' : 'Reading stays', source.count);
    for await (const read of source.stays()) {
      add(read.stay);
      stays++;
      patients.add(read.stay.patientId);
      for (const id in read.stay.series) readings += read.stay.series[id]!.hours.length;
      for (const { variable } of read.setAside) setAside[variable] = (setAside[variable] ?? 0) + 1;
      TASKS.forEach((task, i) => {
        const own = stayOutcomes(task, read.stay);
        if (own) outcomes[i]!.push(own);
      });
      progress.advance();
    }
    if (readings === 0) throw new Problem('insufficient_data', 'The data holds no readings, so no cohort was made');
    const tasks = TASKS.flatMap((task, i) =>
      outcomes[i]!.flat().every(Number.isNaN)
        ? []
        : [[task.id, { stays: outcomes[i]!.length, labels: countLabels(task, outcomes[i]!) }]],
    );
    const { simulated = false, notes = [], unmapped = {} } = source;
    return {
      name,
      format,
      simulated,
      stays,
      patients: patients.size,
      readings,
      setAside,
      tasks: Object.fromEntries(tasks),
      unmapped,
      notes,
    };
  });
}
