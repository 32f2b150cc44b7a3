import type * as tf from '@tensorflow/tfjs';
import { record } from './recorder.ts';
import type { Threads } from './runtime.ts';
import { openSession } from './session.ts';
import { openSmallSession } from './sideline.ts';

/** A TensorFlow.js function of fixed shapes, ready to run on flat row-major arrays. */
export interface Program<Input extends string, Output extends string> {
  run(inputs: Record<Input, Float32Array>): Promise<Record<Output, Float32Array>>;
  close(): Promise<void>;
}

/** Records `fn`, with any gradients that it takes, and hands the graph to ONNX Runtime. */
export async function compile<Input extends string, Output extends string>(
  shapes: Record<Input, number[]>,
  fn: (inputs: Record<Input, tf.Tensor>) => Record<Output, tf.Tensor>,
  threads: Threads = 'one',
): Promise<Program<Input, Output>> {
  const model = record(shapes, fn);
  const session = await (threads === 'one' ? openSmallSession(model, shapes) : openSession(model, shapes, threads));
  return session as Program<Input, Output>;
}
