import { parentPort } from 'node:worker_threads';
import { openSession, type Session } from './session.ts';
import type { Order, Reply } from './sideline.ts';

const sessions = new Map<number, Session>();

async function carryOut(order: Order): Promise<Reply['outputs']> {
  if ('run' in order) return sessions.get(order.session)!.run(order.run);
  if ('open' in order) sessions.set(order.session, await openSession(order.open.model, order.open.shapes, 'one'));
  else
    await sessions
      .get(order.session)!
      .close()
      .finally(() => sessions.delete(order.session));
  return undefined;
}

parentPort!.on('message', (order: Order) =>
  carryOut(order).then(
    (outputs) => parentPort!.postMessage({ id: order.id, outputs }),
    (error) => parentPort!.postMessage({ id: order.id, error }),
  ),
);
