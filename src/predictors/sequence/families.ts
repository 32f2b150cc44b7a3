import { z } from 'zod';
import { countOf, type Examples, hasOutcome, viewOfRows } from '../../clinical/examples.ts';
import type { Weights } from '../../compute/safetensors.ts';
import { Random } from '../../stats/random.ts';
import { range } from '../../support/collections.ts';
import { validate } from '../../support/validate.ts';
import { fit } from '../neural/fit.ts';
import type { Network } from '../neural/network.ts';
import type { Family, Training } from '../predictor.ts';
import { fitScaling, scaled, withPlainMasks } from '../scaling.ts';
import { withSyntheticCases } from '../synthetic/augment.ts';
import { withHistory } from './inputs.ts';
import { timeWeights } from './loss.ts';
import { odeGruNetwork, odeGruWeights } from './ode-gru.ts';
import { noiseWeights, OdeGruPredictor } from './ode-gru-predictor.ts';
import { COMPONENTS, tcnNetwork, tcnWeights } from './tcn.ts';
import { TcnPredictor } from './tcn-predictor.ts';

/** Rare positives are drawn often enough to be about this share of a batch. */
const POSITIVE_SHARE = 0.1;
/** Early stopping sees every positive, and about this many others. */
const VALIDATION_EXAMPLES = 16_000;

export const sequenceSettings = z.object({
  epochs: z.int().min(1).max(1000).default(30),
  /** None helps on validation patients; see docs/ensemble.md. */
  components: z.array(z.enum(COMPONENTS)).default([]),
});
export type SequenceSettings = z.output<typeof sequenceSettings>;

function withPositivesRepeated(examples: Examples): Examples {
  const rows = range(countOf(examples));
  const positives = rows.filter((row) => hasOutcome(examples, row));
  const copies = Math.floor((POSITIVE_SHARE * rows.length) / Math.max(1, positives.length));
  return viewOfRows(
    examples,
    rows.concat(
      ...range(Math.min(20, copies))
        .slice(1)
        .map(() => positives),
    ),
  );
}

function withNegativesThinned(examples: Examples): Examples {
  const stride = Math.ceil(countOf(examples) / VALIDATION_EXAMPLES);
  return viewOfRows(
    examples,
    range(countOf(examples)).filter((row) => row % stride === 0 || hasOutcome(examples, row)),
  );
}

/** The trained weights with their scaling, and the scaled validation examples. */
async function fitted(
  network: Network,
  start: Weights,
  data: Omit<Training, 'options' | 'seed'>,
  { epochs, components }: SequenceSettings,
  random: Random,
) {
  const scaling = withPlainMasks(fitScaling(data.train), data.train.layout);
  const train = withPositivesRepeated(scaled(data.train, scaling));
  const validation = scaled(data.validation, scaling);
  const weights = await fit({
    network,
    weights: start,
    trainable: Object.keys(start),
    train,
    validation: withNegativesThinned(validation),
    emphasis: components.includes('time-weights') ? timeWeights(train) : undefined,
    schedule: {
      learningRate: 1e-3,
      weightDecay: 1e-4,
      epochs,
      patience: 4,
      batchSize: countOf(train) < 20_000 ? 64 : 256,
      examplesPerEpoch: 32_768,
      averagedEpochs: 2,
    },
    random,
    progress: data.progress,
  });
  return { weights: { ...scaling, ...weights }, validation };
}

export const tcn: Family = {
  taskFor: (task) => withHistory(task),

  async train({ train, validation, seed, options, progress }) {
    const settings = validate(sequenceSettings, options);
    const [{ layout }, { components }, random] = [train, settings, new Random(seed)];
    const start = tcnWeights(layout, components, random);
    const augmented = components.includes('synthetic')
      ? await withSyntheticCases(train, random, progress)
      : undefined;
    progress.step(`Training the TCN with seed ${seed} (epochs, at most)`, settings.epochs);
    const data = { train: augmented?.examples ?? train, validation, progress };
    const { weights } = await fitted(tcnNetwork(layout, components), start, data, settings, random);
    return new TcnPredictor(layout, components, {
      settings: { ...settings, synthetic: augmented?.quality },
      weights,
    });
  },

  load: (layout, saved) =>
    new TcnPredictor(layout, validate(sequenceSettings, saved.settings, 'damaged_data').components, saved),
};

export const odeGru: Family = {
  taskFor: tcn.taskFor,

  async train({ seed, options, ...data }) {
    const settings = validate(sequenceSettings, options);
    const [{ layout }, random] = [data.train, new Random(seed)];
    data.progress.step(`Training the ODE-GRU with seed ${seed} (epochs, at most)`, settings.epochs);
    const { weights, validation } = await fitted(
      odeGruNetwork(layout),
      odeGruWeights(layout, random),
      data,
      settings,
      random,
    );
    return new OdeGruPredictor(layout, {
      settings,
      weights: { ...weights, ...(await noiseWeights(weights, validation)) },
    });
  },

  load: (layout, saved) => new OdeGruPredictor(layout, saved),
};
