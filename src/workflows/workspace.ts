import { type Preparation, Shelf } from '../corpus/shelf.ts';
import type { Prediction } from '../explain/prediction.ts';
import type { Model } from '../predictors/model.ts';
import { type Home, homeAt } from '../store/home.ts';
import { hasRecords, openRecords, type Records } from '../store/records.ts';
import type { Registered } from '../store/registry.ts';
import { readSettings, type Settings } from '../store/settings.ts';
import { remember } from '../support/collections.ts';
import { quoted } from '../support/format.ts';
import { Problem } from '../support/problem.ts';
import { type Progress, silent } from '../support/progress.ts';

/** Which model a command or request means. With neither field, the only active one. */
export interface ModelChoice {
  task?: string;
  modelVersion?: string;
}

/** A data home in use. Each part opens when first needed, so a command that fails early leaves nothing behind. */
export class Workspace {
  readonly home: Home;
  readonly shelf: Shelf;
  /** Works ahead on each edition of the corpus. */
  prepareLibrary: Preparation = async () => {};
  /** Told of each prediction that is served. */
  onPrediction: (prediction: Prediction) => void = () => {};
  /** Who the audit log says is acting. */
  actor = `user:${process.env.USER ?? process.env.USERNAME ?? process.getuid?.() ?? 'unknown'}`;
  private opened?: Records;
  private read?: Settings;
  private readonly loaded = new Map<string, Promise<Model>>();

  constructor(
    folder: string,
    readonly progress: Progress = silent,
  ) {
    this.home = homeAt(folder);
    this.shelf = new Shelf(this.home, progress, (...given) => this.prepareLibrary(...given));
  }

  /** Makes the records database if there is none. */
  get records(): Records {
    this.opened ??= openRecords(this.home);
    return this.opened;
  }

  get settings(): Settings {
    this.read ??= readSettings(this.home);
    return this.read;
  }

  get existingRecords() {
    return this.opened || hasRecords(this.home) ? this.records : undefined;
  }

  versions(): Registered[] {
    return this.existingRecords?.registry.list() ?? [];
  }

  /** Asks the registry each time, so that a promotion by another process takes effect at once. */
  resolve({ task, modelVersion }: ModelChoice): Registered {
    const versions = this.versions().filter((model) => task === undefined || model.task === task);
    if (modelVersion !== undefined) {
      const named = versions.find(({ version }) => version === modelVersion);
      if (named) return named;
      const which = `${quoted(modelVersion)}${task ? ` of task ${quoted(task)}` : ''}`;
      throw new Problem('not_found', `There is no model version ${which}; \`anamnesis model list\` shows them`);
    }
    const active = versions.filter((model) => model.active);
    if (active.length === 1) return active[0]!;
    const tasks = this.versions().flatMap((model) => (model.active ? model.task : []));
    if (active.length > 1)
      throw new Problem('invalid_input', `task: several are active; name one of ${tasks.join(', ')}`);
    throw new Problem(
      'no_model',
      tasks.length > 0
        ? `task: no model has been trained for ${quoted(task!)}; name one of ${tasks.join(', ')}, or run \`anamnesis train\``
        : 'No model has been trained in this home; run `anamnesis train`, or try `anamnesis demo`',
    );
  }

  async model(choice: ModelChoice): Promise<Model> {
    const { version } = this.resolve(choice);
    return remember(this.loaded, version, async () => {
      try {
        // Imported here, so that commands without a model do not wait for TensorFlow.js to load.
        return (await import('./load-model.ts')).loadModel(this.home, version);
      } catch (error) {
        this.loaded.delete(version);
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    await this.shelf.close();
    for (const model of this.loaded.values()) await (await model).predictor.close();
    this.loaded.clear();
    this.opened?.database.close();
    this.opened = undefined;
  }
}
