import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../support/problem.ts';
import type { Workspace } from './workspace.ts';

export interface MonitorMessage {
  task?: string;
  status?: string;
  decision?: string;
  failure?: string;
}

const MONITOR = fileURLToPath(new URL('monitor-process.js', import.meta.url));

/** Runs the monitor now and then, for the tasks that have new predictions or outcomes. Returns the way to stop. */
export function watchForDrift(workspace: Workspace, onMessage: (message: MonitorMessage) => void): () => void {
  const { checkEverySeconds } = workspace.settings.drift;
  const checked = new Map<string, string>();
  let child: ChildProcess | undefined;

  const check = () => {
    if (child) return;
    const due = workspace.versions().flatMap(({ task, active }) => {
      const mark = active && workspace.records.predictions.markOf(task);
      if (!mark || mark === checked.get(task)) return [];
      checked.set(task, mark);
      return task;
    });
    if (due.length === 0) return;
    child = fork(MONITOR, [workspace.home.root, ...due], {
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: [],
    })
      .on('message', (message) => onMessage(message as MonitorMessage))
      .on('error', (error) => onMessage({ failure: error.message }))
      .on('close', (code, signal) => {
        child = undefined;
        if (code === 0) return;
        for (const task of due) checked.delete(task);
        onMessage({ failure: `the monitor's process ended with ${signal ?? code}` });
      });
  };

  const checkOrSay = () => {
    try {
      check();
    } catch (error) {
      onMessage({ failure: messageOf(error) });
    }
  };
  const timer = checkEverySeconds > 0 ? setInterval(checkOrSay, 1000 * checkEverySeconds).unref() : undefined;
  return () => {
    clearInterval(timer);
    child?.removeAllListeners('close').kill('SIGKILL');
  };
}
