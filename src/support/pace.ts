import { setImmediate } from 'node:timers/promises';

const TURN_MS = 4;

/** To be awaited often during long work. It gives way now and then, so that progress shows and a server answers. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < TURN_MS) return;
    await setImmediate();
    since = performance.now();
  };
}
