import { Worker } from 'node:worker_threads';
import { type Arrays, openSession, type Session } from './session.ts';

export type Order = { id: number; session: number } & (
  | { open: { model: Uint8Array; shapes: Record<string, number[]> } }
  | { run: Arrays }
  | { close: true }
);
export type Reply = { id: number; outputs?: Arrays; error?: unknown };

/** A second thread for graphs. ONNX Runtime's Node binding runs them on the caller's, which a server needs for requests. */
class Sideline {
  private readonly worker = new Worker(new URL('sideline-worker.js', import.meta.url), { execArgv: [] });
  private readonly waiting = new Map<number, (reply: Reply) => void>();
  private count = 0;

  constructor() {
    this.worker.on('message', (reply: Reply) => this.waiting.get(reply.id)!(reply));
  }

  async open(model: Uint8Array, shapes: Record<string, number[]>): Promise<Session> {
    const session = this.count++;
    await this.ask({ id: this.count++, session, open: { model, shapes } });
    return {
      run: async (run) => (await this.ask({ id: this.count++, session, run }))!,
      close: async () => void (await this.ask({ id: this.count++, session, close: true })),
    };
  }

  /** The thread keeps the process alive only while it has work. */
  private async ask(order: Order): Promise<Arrays | undefined> {
    this.worker.ref();
    const { outputs, error } = await new Promise<Reply>((resolve) => {
      this.waiting.set(order.id, resolve);
      this.worker.postMessage(order);
    });
    this.waiting.delete(order.id);
    if (this.waiting.size === 0) this.worker.unref();
    if (error) throw error;
    return outputs;
  }
}

let isWanted = false;
let sideline: Sideline | undefined;

/** From now on, graphs that use one thread run on a second one. */
export function useSideline(): void {
  isWanted = true;
}

export function openSmallSession(model: Uint8Array, shapes: Record<string, number[]>): Promise<Session> {
  if (!isWanted) return openSession(model, shapes, 'one');
  sideline ??= new Sideline();
  return sideline.open(model, shapes);
}
