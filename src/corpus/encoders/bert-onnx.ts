import { z } from 'zod';
import { ELEMENT, OnnxGraph } from '../../compute/onnx-graph.ts';
import type { Weight, Weights } from '../../compute/safetensors.ts';
import { concatenate } from '../../support/collections.ts';
import { Problem } from '../../support/problem.ts';
import { validate } from '../../support/validate.ts';
import { floatMultiplier, int8Multiplier, type Multiplier } from './matrix-product.ts';

export type Precision = 'int8' | 'float32';

const configSchema = z.object({
  num_hidden_layers: z.int().positive(),
  num_attention_heads: z.int().positive(),
  layer_norm_eps: z.number().default(1e-12),
  hidden_act: z.literal('gelu').default('gelu'),
  position_embedding_type: z.literal('absolute').default('absolute'),
});

export interface BertOptions {
  precision: Precision;
  /** For [CLS] pooling: only those tokens are returned, and they are computed in float32 whatever the precision. */
  firstTokenOnly: boolean;
}

/** Checkpoints name the same tensor in several ways. */
function canonicalName(name: string): string {
  return name
    .replace(/^bert\./, '')
    .replace(/\.gamma$/, '.weight')
    .replace(/\.beta$/, '.bias');
}

/**
 * A BERT checkpoint as an ONNX graph of ONNX Runtime's fused operators. It takes texts end to end, unpadded, each
 * starting at position 0 and attending only to itself. Short texts cost mostly the reading of the weights, which they share.
 */
export function bertToOnnx(rawConfig: unknown, checkpoint: Weights, { precision, firstTokenOnly }: BertOptions) {
  const config = validate(configSchema, rawConfig, 'encoder_unavailable');
  const weights = new Map(Object.entries(checkpoint).map(([name, weight]) => [canonicalName(name), weight]));
  const graph = new OnnxGraph();
  const epsilon = { float: config.layer_norm_eps };

  const weight = (name: string): Weight => {
    const found = weights.get(name);
    if (found) return found;
    throw new Problem('encoder_unavailable', `the checkpoint has no float32 tensor ${name}`);
  };
  const tensor = (name: string) => graph.constant(weight(name).data, weight(name).shape);
  const norm = (name: string) => [tensor(`${name}.LayerNorm.weight`), tensor(`${name}.LayerNorm.bias`)];
  const reshape = (x: string, shape: number[]) => graph.node('Reshape', [x, graph.integers(shape)]);
  const heads = config.num_attention_heads;
  const width = weight('embeddings.LayerNorm.weight').data.length;

  /** x times a dense layer's weights, without its bias. */
  const product = (multiplier: Multiplier, x: string, name: string) => {
    const matrix = weight(`${name}.weight`);
    return multiplier(graph, x, matrix.shape[1]!)(matrix);
  };

  const [ids, types, positions] = ['input_ids', 'token_type_ids', 'position_ids'].map((name) =>
    graph.input(name, [1, 'tokens'], ELEMENT.int64),
  ) as [string, string, string];
  const transpose = (x: string, perm: number[]) => graph.node('Transpose', [x], { perm });
  const isFirst = graph.node('Equal', [positions, graph.integers([0])]);
  const firsts = transpose(graph.node('NonZero', [isFirst]), [1, 0]); // [texts, 2]
  const textOf = graph.node('CumSum', [graph.node('Cast', [isFirst], { to: ELEMENT.int64 }), graph.integers([1])]);
  /** What is added to attention's scores, [1, 1, askers, tokens], given the text of each asker. */
  const fence = (askers: string) =>
    graph.node('Where', [
      graph.node('Equal', [reshape(askers, [1, 1, -1, 1]), textOf]),
      ...[0, -1e30].map((value) => graph.constant(Float32Array.of(value), [])),
    ]);
  const amongAll = fence(textOf);
  const amongFirsts = fence(
    graph.node('Tile', [graph.node('GatherND', [textOf, firsts]), graph.integers([heads])]),
  );

  /** Every token's attention to every other: [1, tokens, width]. */
  const attendAll = (multiplier: Multiplier, hidden: string, self: string) => {
    const times = multiplier(graph, hidden, width);
    const parts = ['query', 'key', 'value'];
    const products = parts.map((part) => times(weight(`${self}.${part}.weight`)));
    const biases = graph.constant(concatenate(parts.map((part) => weight(`${self}.${part}.bias`).data)));
    return graph.node('ort.MultiHeadAttention', [...products, biases, '', amongAll], { num_heads: heads });
  };

  /**
   * The first tokens' attention: [1, texts, width]. It needs no keys or values: each head's query is taken back through
   * the key weights to meet the hidden states themselves, and only their weighted mean goes through the value weights.
   * The key bias shifts a head's scores alike, so it drops out.
   */
  const attendFirsts = (tokens: string, hidden: string, self: string) => {
    const size = width / heads;
    const byHead = (part: string) => graph.constant(weight(`${self}.${part}.weight`).data, [heads, size, width]);
    const query = graph.node('Add', [
      product(floatMultiplier, tokens, `${self}.query`),
      tensor(`${self}.query.bias`),
    ]);
    const probes = graph.node('MatMul', [transpose(reshape(query, [-1, heads, size]), [1, 0, 2]), byHead('key')]);
    const means = graph.node(
      'ort.MultiHeadAttention',
      [reshape(probes, [1, -1, width]), hidden, hidden, '', '', amongFirsts],
      {
        num_heads: 1,
        scale: { float: size ** -0.5 },
      },
    );
    const values = graph.node('MatMul', [
      reshape(means, [heads, -1, width]),
      transpose(byHead('value'), [0, 2, 1]),
    ]);
    return graph.node('Add', [reshape(transpose(values, [1, 0, 2]), [1, -1, width]), tensor(`${self}.value.bias`)]);
  };

  /** What follows attention in a layer, which treats each token by itself. */
  const finishLayer = (multiplier: Multiplier, context: string, input: string, layer: string) => {
    // Sum, because ONNX Runtime would fuse Add into its SkipLayerNormalization, which is slower.
    const addAndNorm = (x: string, residual: string, name: string) => {
      const terms = [product(multiplier, x, `${name}.dense`), residual, tensor(`${name}.dense.bias`)];
      return graph.node('LayerNormalization', [graph.node('Sum', terms), ...norm(name)], { epsilon });
    };
    const attended = addAndNorm(context, input, `${layer}.attention.output`);
    const widening = `${layer}.intermediate.dense`;
    const wide = graph.node('ort.BiasGelu', [product(multiplier, attended, widening), tensor(`${widening}.bias`)]);
    return addAndNorm(wide, attended, `${layer}.output`);
  };

  const embeddings = [
    graph.node('Gather', [tensor('embeddings.word_embeddings.weight'), ids]),
    graph.node('Gather', [tensor('embeddings.token_type_embeddings.weight'), types]),
    graph.node('Gather', [tensor('embeddings.position_embeddings.weight'), positions]),
  ];
  let hidden = graph.node('LayerNormalization', [graph.node('Sum', embeddings), ...norm('embeddings')], {
    epsilon,
  });

  const multiplier = precision === 'int8' ? int8Multiplier : floatMultiplier;

  for (let index = 0; index < config.num_hidden_layers; index++) {
    const layer = `encoder.layer.${index}`;
    const self = `${layer}.attention.self`;
    const all = (input: string) => finishLayer(multiplier, attendAll(multiplier, input, self), input, layer);
    const first = (input: string) => {
      const tokens = reshape(graph.node('GatherND', [input, firsts]), [1, -1, width]);
      return finishLayer(floatMultiplier, attendFirsts(tokens, input, self), tokens, layer);
    };
    if (firstTokenOnly && index === config.num_hidden_layers - 1) {
      hidden = first(hidden);
    } else if (firstTokenOnly && precision === 'int8') {
      // Other tokens' rounding errors average out in attention, but the first token's go straight into the result.
      hidden = graph.node('ScatterND', [all(hidden), firsts, reshape(first(hidden), [-1, width])]);
    } else {
      hidden = all(hidden);
    }
  }
  return graph.encode({ last_hidden_state: hidden });
}
