import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { decodeSafetensors } from '../../compute/safetensors.ts';
import { writeAtomically } from '../../store/files.ts';
import { sha256, sha256OfFile } from '../../support/bytes.ts';
import { located, Problem } from '../../support/problem.ts';
import type { Progress } from '../../support/progress.ts';
import { readText } from '../../support/text-file.ts';
import { parseJson } from '../../support/validate.ts';
import { bertToOnnx, type Precision } from './bert-onnx.ts';
import { download } from './hub.ts';

/** How a model's output becomes a vector. */
export interface Recipe {
  /** Of the weights as published, before any conversion. */
  digest: string;
  pooling: 'cls' | 'mean';
  /** Sentence encoders take one text and give unit vectors. MedCPT takes title and abstract as a pair, and does not. */
  sentenceEncoder: boolean;
  maxTokens: number;
  /** Our own graphs take several texts at once, and with [CLS] pooling return only those tokens. */
  isConverted: boolean;
}

/** Part of each prepared folder's name. Raise it when the converter's output changes. */
const CONVERTER = 2;
const CHECKPOINT = 'model.safetensors';
const EXPORTS = ['onnx/model_quantized.onnx', 'onnx/model.onnx'];
const COPIED = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
const RECIPE = 'recipe.json';

/** Says whether the model has a file, fetching it first if the model is remote. */
type Has = (file: string) => Promise<boolean>;

function cacheFolder(): string {
  const { ANAMNESIS_CACHE, XDG_CACHE_HOME } = process.env;
  return join(ANAMNESIS_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'anamnesis'), 'encoders');
}

const readJson = (path: string) => located(path, () => parseJson(readText(path))) as Record<string, unknown>;

/** Brings a hub model or a folder into the cache as a folder that Transformers.js can load, once. */
export async function prepareModel(model: string, progress: Progress, precision: Precision = 'int8') {
  const local = isAbsolute(model);
  const hasLocally: Has = async (file) => existsSync(join(model, file));
  // A folder is known by its weights, so that replacing them is noticed.
  const identity = local ? await sha256OfFile(join(model, await weightsFile(model, model, hasLocally))) : '';
  const name = `${local ? sha256(model + identity).slice(0, 16) : model.replace('/', '--')}-${precision}-v${CONVERTER}`;
  const folder = join(cacheFolder(), name);
  if (!existsSync(folder)) {
    await writeAtomically(cacheFolder(), async (draft) => {
      const source = local ? model : join(draft, 'source');
      const has: Has = local ? hasLocally : (file) => download(model, file, source, progress);
      mkdirSync(join(draft, 'onnx'), { recursive: true });
      await convert({ model, source, has, target: draft, precision, progress });
      rmSync(join(draft, 'source'), { recursive: true, force: true });
      return name;
    }).catch((error) => {
      // Another process may have finished the same work first.
      if (!existsSync(folder)) throw error;
    });
  }
  return { folder, recipe: readJson(join(folder, RECIPE)) as unknown as Recipe };
}

/** A BERT checkpoint if there is one, since our conversion outruns published exports; otherwise an export. */
async function weightsFile(model: string, source: string, has: Has): Promise<string> {
  for (const file of COPIED) {
    if (!(await has(file))) throw new Problem('encoder_unavailable', `The encoder ${model} has no ${file}`);
  }
  const isBert = readJson(join(source, 'config.json')).model_type === 'bert';
  for (const file of isBert ? [CHECKPOINT, ...EXPORTS] : EXPORTS) if (await has(file)) return file;
  throw new Problem(
    'encoder_unavailable',
    `The encoder ${model} has neither a BERT ${CHECKPOINT} nor ${EXPORTS[1]}`,
  );
}

interface Conversion {
  model: string;
  source: string;
  has: Has;
  target: string;
  precision: Precision;
  progress: Progress;
}

async function convert({ model, source, has, target, precision, progress }: Conversion): Promise<void> {
  const weights = await weightsFile(model, source, has);
  const optionalJson = async (file: string) => ((await has(file)) ? readJson(join(source, file)) : undefined);
  const config = readJson(join(source, 'config.json'));
  const pooling = await optionalJson('1_Pooling/config.json');
  const limits = await optionalJson('sentence_bert_config.json');
  // Exports rarely keep their pooling settings, and are nearly always of mean-pooled sentence encoders.
  const sentenceEncoder = pooling !== undefined || weights !== CHECKPOINT;
  const recipe: Recipe = {
    digest: await sha256OfFile(join(source, weights)),
    pooling: sentenceEncoder && !pooling?.pooling_mode_cls_token ? 'mean' : 'cls',
    sentenceEncoder,
    isConverted: weights === CHECKPOINT,
    maxTokens: Math.min(
      Number(limits?.max_seq_length ?? (sentenceEncoder ? 256 : 512)),
      Number(config.max_position_embeddings ?? Infinity),
    ),
  };
  const graph = join(target, 'onnx', 'model.onnx');
  if (weights === CHECKPOINT) {
    progress.note(`Converting ${model} to ONNX (${precision}), once.`);
    const options = { precision, firstTokenOnly: recipe.pooling === 'cls' };
    const checkpoint = readFileSync(join(source, weights));
    writeFileSync(
      graph,
      located(model, () => bertToOnnx(config, decodeSafetensors(checkpoint), options)),
    );
  } else {
    copyFileSync(join(source, weights), graph);
  }
  for (const file of COPIED) copyFileSync(join(source, file), join(target, file));
  writeFileSync(join(target, RECIPE), JSON.stringify(recipe));
}
