import { countOf, type Examples } from '../../clinical/examples.ts';
import { remember } from '../../support/collections.ts';
import type { Attribution, Predictor, SavedPredictor } from '../predictor.ts';
import { scaled } from '../scaling.ts';
import { attributionsIn, compileIntegrator, type Integrator } from './integrated-gradients.ts';
import { compileScorer, type Network, SCORING_BATCH, type Scorer } from './network.ts';

/** Serves a trained network. Each graph is compiled when first needed. */
export class NeuralPredictor implements Predictor {
  private readonly scorers = new Map<number, Promise<Scorer>>();
  private integrator?: Promise<Integrator>;

  constructor(
    protected readonly network: Network,
    protected readonly saved: SavedPredictor,
  ) {}

  async logits(examples: Examples): Promise<Float32Array> {
    const { weights } = this.saved;
    // A request scores one example, and then its two ablations.
    const batchSize = countOf(examples) <= 2 ? countOf(examples) || 1 : SCORING_BATCH;
    const scorer = await remember(this.scorers, batchSize, () => compileScorer(this.network, weights, batchSize));
    return scorer.score(scaled(examples, weights));
  }

  async attribute(examples: Examples): Promise<Attribution[]> {
    const { weights } = this.saved;
    this.integrator ??= compileIntegrator(this.network, weights);
    const result = await (await this.integrator).run(this.network.gather(scaled(examples, weights), [0], 1));
    return attributionsIn(result);
  }

  save(): SavedPredictor {
    return this.saved;
  }

  async close(): Promise<void> {
    for (const program of [...this.scorers.values(), this.integrator]) await (await program)?.close();
    this.scorers.clear();
    this.integrator = undefined;
  }
}
