import { AutoModel, AutoTokenizer, env, LogLevel, type PreTrainedModel, Tensor } from '@huggingface/transformers';
import type { Paper } from '../../clinical/paper.ts';
import { sessionOptions } from '../../compute/runtime.ts';
import { batches, range } from '../../support/collections.ts';
import { messageOf, Problem } from '../../support/problem.ts';
import type { Progress } from '../../support/progress.ts';
import type { Precision } from './bert-onnx.ts';
import { prepareModel, type Recipe } from './prepare.ts';

// We fetch models ourselves, and on an error Transformers.js would log its inputs, which may describe a patient.
env.allowRemoteModels = false;
env.logLevel = LogLevel.NONE;

/** MedCPT's query encoder was trained on no more. */
const QUERY_TOKENS = 64;
/** No token is longer on average, so text beyond this many characters a token would be cut anyway. */
const CHARACTERS_PER_TOKEN = 20;

/** Attention's cost grows with the square of all their tokens. */
const EMBEDDED_TOGETHER = 8;

export interface Tokens {
  ids: number[];
  types: number[];
}

/** One side of an encoder: text in, vector out. */
export class TextModel {
  private constructor(
    readonly recipe: Recipe,
    private readonly tokenize: (text: string, special: boolean) => number[],
    private readonly model: PreTrainedModel,
  ) {}

  static async load(name: string, progress: Progress, precision?: Precision): Promise<TextModel> {
    const { folder, recipe } = await prepareModel(name, progress, precision);
    try {
      const tokenizer = await AutoTokenizer.from_pretrained(folder);
      const model = await AutoModel.from_pretrained(folder, {
        dtype: 'fp32',
        session_options: sessionOptions('all'),
      });
      return new TextModel(
        recipe,
        (text, special) => tokenizer.encode(text, { add_special_tokens: special }),
        model,
      );
    } catch (error) {
      throw new Problem(
        'encoder_unavailable',
        `${name} does not load (${messageOf(error)}); delete ${folder} and retry`,
      );
    }
  }

  queryTokens(text: string): Tokens {
    return this.tokens([text], this.recipe.sentenceEncoder ? this.recipe.maxTokens : QUERY_TOKENS);
  }

  articleTokens({ title, abstract = '' }: Pick<Paper, 'title' | 'abstract'>): Tokens {
    const { sentenceEncoder, maxTokens } = this.recipe;
    return this.tokens(sentenceEncoder ? [`${title} ${abstract}`] : [title, abstract], maxTokens);
  }

  async embed(text: Tokens): Promise<Float32Array> {
    return (await this.embedTogether([text]))[0]!;
  }

  /** The vectors of a few short texts. They are those of `embed` but for rounding. */
  async embedAll(texts: Tokens[]): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (const some of batches(texts, this.recipe.isConverted ? EMBEDDED_TOGETHER : 1))
      vectors.push(...(await this.embedTogether(some)));
    return vectors;
  }

  async close(): Promise<void> {
    await this.model.dispose();
  }

  private async embedTogether(texts: Tokens[]): Promise<Float32Array[]> {
    const row = (of: (text: Tokens) => number[]) => {
      const values = BigInt64Array.from(texts.flatMap(of), BigInt);
      return new Tensor('int64', values, [1, values.length]);
    };
    const { last_hidden_state: states }: { last_hidden_state: Tensor } = await this.model({
      input_ids: row(({ ids }) => ids),
      token_type_ids: row(({ types }) => types),
      position_ids: row(({ ids }) => range(ids.length)),
      attention_mask: row(({ ids }) => ids.map(() => 1)),
    });
    const [data, width] = [states.data as Float32Array, states.dims[2]!];
    let at = 0;
    return texts.map(({ ids }) => {
      // A sum will do, since every mean-pooled vector is then scaled to unit length.
      const vector = new Float32Array(width);
      for (let left = this.recipe.pooling === 'mean' ? ids.length : 1; left > 0; left--)
        for (let i = 0; i < width; i++) vector[i]! += data[at++]!;
      const length = this.recipe.sentenceEncoder ? Math.hypot(...vector) : 1;
      return vector.map((value) => value / length);
    });
  }

  /**
   * [CLS] first [SEP], or [CLS] first [SEP] second [SEP]. Transformers.js truncates the finished sequence and so loses
   * the closing [SEP]; here the texts are shortened first, the longer one before the other, as in Python.
   */
  private tokens(texts: [string] | [string, string], limit: number): Tokens {
    const [open, close] = this.tokenize('', true) as [number, number];
    const room = Math.min(limit, this.recipe.maxTokens) - texts.length - 1;
    const [first = [], second = []] = texts.map((text) =>
      this.tokenize(text.slice(0, CHARACTERS_PER_TOKEN * limit), false),
    );
    const shorter = Math.min(first.length, second.length, Math.floor(room / 2));
    const firstLength = first.length > second.length ? room - shorter : shorter;
    const head = [open, ...first.slice(0, firstLength), close];
    const tail = texts.length === 2 ? [...second.slice(0, room - firstLength), close] : [];
    return { ids: [...head, ...tail], types: [...head.map(() => 0), ...tail.map(() => 1)] };
  }
}
