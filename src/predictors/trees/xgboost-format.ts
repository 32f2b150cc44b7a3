// XGBoost's JSON model format, as `save_model('model.json')` writes it.
import { z } from 'zod';
import { sigmoid } from '../../stats/descriptive.ts';
import { range } from '../../support/collections.ts';
import { quoted } from '../../support/format.ts';
import { checkCount } from '../../support/limits.ts';
import { located, Problem } from '../../support/problem.ts';
import { parseJson, validate } from '../../support/validate.ts';
import { type Booster, forestOf, LEAF, leaf, type Tree, treesOf } from './forest.ts';

/** A booster whose nodes index `features`. */
export interface NamedBooster extends Booster {
  features: string[];
}

const OBJECTIVES = ['binary:logistic', 'reg:logistic'];
const NO_PARENT = 2 ** 31 - 1;
/** Explaining a tree recurses, and takes memory by the square of its depth. */
const MAX_DEPTH = 256;

/** Parameters are numbers in strings, and from XGBoost 3.1 some are in brackets too. */
const parameter = z
  .string()
  .transform((text) => Number(text.replace(/^\[(.*)\]$/, '$1')))
  .pipe(z.number());
/** XGBoost writes NaN and Infinity, which JSON lacks, so they are read as strings. */
const NOT_FINITE = /([[,]\s*)(NaN|-?Infinity)(?=\s*[,\]])/g;
const floats = z.array(z.union([z.number(), z.enum(['NaN', 'Infinity', '-Infinity'])]).transform(Number));

// Checks on the nodes abort, so that a file of millions of wrong ones is refused at the first.
const integers = z.array(z.number().refine(Number.isSafeInteger, { error: 'expected an integer', abort: true }));

const kindSchema = z.object({
  learner: z.object({
    objective: z.object({ name: z.string() }),
    gradient_booster: z.object({ name: z.string() }),
    learner_model_param: z.object({ num_target: parameter.default(1) }),
  }),
});

const treeSchema = z.object({
  left_children: integers.min(1),
  right_children: integers,
  split_indices: integers,
  split_conditions: floats,
  default_left: z.array(z.union([z.boolean(), z.literal([0, 1])]).transform(Number)),
  sum_hessian: z.array(z.number().min(0, { abort: true }).transform(Math.fround).pipe(z.number())),
  loss_changes: floats,
  split_type: integers.optional(),
});

const modelSchema = z.object({
  learner: z.object({
    attributes: z
      .object({ best_iteration: parameter.pipe(z.int().min(0)).optional(), scikit_learn: z.string().optional() })
      .default({}),
    feature_names: z.array(z.string()).default([]),
    learner_model_param: z.object({
      base_score: parameter.pipe(z.number().gt(0).lt(1)),
      num_feature: parameter.pipe(z.int().min(1).max(1_000_000)),
    }),
    gradient_booster: z.object({
      model: z.object({
        gbtree_model_param: z.object({ num_parallel_tree: parameter.pipe(z.int().min(1)).default(1) }),
        trees: z.array(treeSchema),
      }),
    }),
  }),
});

const unsupported = (message: string) => new Problem('invalid_input', message);

export function parseXgboost(text: string): NamedBooster {
  const json = parseJson(text.replace(NOT_FINITE, '$1"$2"'));
  requireSupported(json);
  const { learner } = validate(modelSchema, json, 'malformed_file');
  const { attributes, feature_names: names } = learner;
  const { base_score: rate, num_feature: width } = learner.learner_model_param;
  const { trees, gbtree_model_param: parameters } = learner.gradient_booster.model;
  const features = names.length > 0 ? names : range(width).map((index) => `f${index}`);
  // After early stopping, the scikit-learn wrapper predicts with the best rounds and a plain Booster with all.
  const rounds = attributes.scikit_learn ? (attributes.best_iteration ?? Infinity) + 1 : Infinity;
  const used = trees.slice(0, rounds * parameters.num_parallel_tree);
  return {
    features,
    intercept: Math.log(rate / (1 - rate)),
    forest: forestOf(used.map((tree, index) => located(`tree ${index}`, () => readTree(tree, features)))),
  };
}

function requireSupported(json: unknown): void {
  const kind = kindSchema.safeParse(json);
  if (!kind.success) {
    throw new Problem(
      'malformed_file',
      "not an XGBoost model; write it with save_model('model.json'), not with dump_model or save_config",
    );
  }
  const { objective, gradient_booster: booster, learner_model_param: parameters } = kind.data.learner;
  if (!OBJECTIVES.includes(objective.name)) {
    throw unsupported(`the objective is ${quoted(objective.name)}; only ${OBJECTIVES.join(' and ')} can be read`);
  }
  if (booster.name !== 'gbtree')
    throw unsupported(`the booster is ${quoted(booster.name)}; only gbtree can be read`);
  if (parameters.num_target !== 1) {
    throw unsupported(`the model has ${parameters.num_target} outputs; train one model for each label`);
  }
}

/** Renumbers breadth first, which puts siblings together and drops the nodes that pruning left behind. */
function readTree(source: z.output<typeof treeSchema>, features: string[]): Tree {
  const { length } = source.left_children;
  for (const [field, values] of Object.entries(source)) {
    if (values.length === length) continue;
    throw new Problem('malformed_file', `${field} has ${values.length} entries for ${length} nodes`);
  }
  const tree: Tree = [];
  // Each node that was reached, with its depth.
  const order = new Map([[0, 0]]);
  for (const [node, depth] of order) {
    checkCount(depth, MAX_DEPTH, 'levels');
    const malformed = (fault: string) => new Problem('malformed_file', `node ${node} ${fault}`);
    const [value, cover] = [source.split_conditions[node]!, source.sum_hessian[node]!];
    if (source.left_children[node] === LEAF) {
      if (!Number.isFinite(Math.fround(value))) throw malformed('is a leaf without a finite value');
      tree.push(leaf(value, cover));
      continue;
    }
    const feature = source.split_indices[node]!;
    if (feature < 0 || feature >= features.length)
      throw malformed(`tests feature ${feature} of ${features.length}`);
    if (source.split_type?.[node]) {
      throw unsupported(`${quoted(features[feature]!)} is split by category; encode it as numbers and train again`);
    }
    if (Number.isNaN(value)) throw malformed('has no threshold');
    if (cover === 0) throw malformed('has a sum_hessian of 0, so its branches cannot be weighed');
    const [missingLeft, gain] = [source.default_left[node]!, source.loss_changes[node]!];
    tree.push({ feature, value, left: order.size, missingLeft, cover, gain });
    for (const child of [source.left_children[node]!, source.right_children[node]!]) {
      if (child < 0 || child >= length || order.has(child)) throw malformed(`has an impossible child, ${child}`);
      order.set(child, depth + 1);
    }
  }
  return tree;
}

export function formatXgboost({ features, intercept, forest }: NamedBooster, attributes = {}): string {
  const trees = treesOf(forest);
  const model = {
    gbtree_model_param: { num_parallel_tree: '1', num_trees: String(trees.length) },
    iteration_indptr: range(trees.length + 1),
    tree_info: trees.map(() => 0),
    trees: trees.map((tree, id) => writeTree(tree, id, features.length)),
  };
  const learner = {
    attributes,
    feature_names: features,
    feature_types: features.map(() => 'float'),
    gradient_booster: { name: 'gbtree', model },
    learner_model_param: {
      base_score: String(sigmoid(intercept)),
      boost_from_average: '0',
      num_class: '0',
      num_feature: String(features.length),
      num_target: '1',
    },
    objective: { name: 'binary:logistic', reg_loss_param: { scale_pos_weight: '1' } },
  };
  return JSON.stringify({ learner, version: [2, 0, 0] }).replace(/"float:([^"]+)"/g, '$1');
}

/** XGBoost refuses `1` where it expects a float, and JSON.stringify cannot write `1e+0`; the marks come off after. */
const float = (value: number) => `float:${Object.is(value, -0) ? '-' : ''}${value.toExponential(8)}`;

function writeTree(tree: Tree, id: number, width: number) {
  const parents = tree.map(() => NO_PARENT);
  tree.forEach(({ feature, left }, node) => {
    if (feature !== LEAF) parents.fill(node, left, left + 2);
  });
  const children = (branch: number) => tree.map(({ feature, left }) => (feature === LEAF ? LEAF : left + branch));
  return {
    id,
    tree_param: {
      num_deleted: '0',
      num_feature: String(width),
      num_nodes: String(tree.length),
      size_leaf_vector: '1',
    },
    parents,
    left_children: children(0),
    right_children: children(1),
    split_indices: tree.map(({ feature }) => Math.max(0, feature)),
    split_conditions: tree.map(({ value }) => float(value)),
    split_type: tree.map(() => 0),
    default_left: tree.map(({ missingLeft }) => missingLeft),
    base_weights: tree.map(({ feature, value }) => float(feature === LEAF ? value : 0)),
    sum_hessian: tree.map(({ cover }) => float(cover)),
    loss_changes: tree.map(({ gain }) => float(gain)),
    categories: [],
    categories_nodes: [],
    categories_segments: [],
    categories_sizes: [],
  };
}
