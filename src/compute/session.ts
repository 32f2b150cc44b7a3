import { ort, sessionOptions, type Threads } from './runtime.ts';

export type Arrays = Record<string, Float32Array>;

export interface Session {
  run(inputs: Arrays): Promise<Arrays>;
  close(): Promise<void>;
}

/** An ONNX graph of fixed shapes, on flat row-major arrays. */
export async function openSession(
  model: Uint8Array,
  shapes: Record<string, number[]>,
  threads: Threads,
): Promise<Session> {
  const session = await ort.InferenceSession.create(model, sessionOptions(threads));
  return {
    async run(inputs) {
      const feeds: Record<string, ort.Tensor> = {};
      for (const name in shapes) feeds[name] = new ort.Tensor('float32', inputs[name]!, shapes[name]);
      const results = await session.run(feeds);
      const outputs: Arrays = {};
      for (const name in results) outputs[name] = results[name]!.data as Float32Array;
      return outputs;
    },
    close: () => session.release(),
  };
}
