#!/usr/bin/env node
import { createRequire } from 'node:module';
import { constants, getPriority, setPriority } from 'node:os';
import { Command } from '@commander-js/extra-typings';
import { isCorruption, storageProblemOf } from '../store/faults.ts';
import { messageOf, Problem, systemCodeOf } from '../support/problem.ts';
import { addCohortCommands } from './commands/cohort.ts';
import { addCorpusCommands } from './commands/corpus.ts';
import { addEvaluateCommands } from './commands/evaluate.ts';
import { addGovernanceCommands } from './commands/governance.ts';
import { addModelCommands } from './commands/model.ts';
import { addOperationCommands } from './commands/operations.ts';
import { addServiceCommands } from './commands/service.ts';
import { addShiftCommands } from './commands/shift.ts';
import { addStudyCommands } from './commands/study.ts';
import { plain } from './text.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json');

const program = new Command('anamnesis')
  .description(`${description}.\nResearch software, not a medical device.`)
  .version(version)
  .option('--home <dir>', 'the folder that holds all data', '.')
  .option('--json', 'print the result as JSON')
  .configureHelp({ showGlobalOptions: true });

// A server on the same machine goes first.
program.hook('preAction', (_, command) => {
  const lower = constants.priority.PRIORITY_BELOW_NORMAL;
  if (!['serve', 'demo', 'predict'].includes(command.name()) && getPriority() < lower) setPriority(lower);
});

addServiceCommands(program);
addCorpusCommands(program);
addCohortCommands(program);
addModelCommands(program);
addGovernanceCommands(program);
addShiftCommands(program);
addEvaluateCommands(program);
addStudyCommands(program);
addOperationCommands(program);

// Whatever we write may hold patient data, so it is for its owner alone.
process.umask(0o077);

function complain(cause: unknown): void {
  const error = storageProblemOf(cause) ?? cause;
  // A denied permission needs no stack; a fault of ours does.
  const isExpected = error instanceof Problem || /^(E[A-Z]+|SQLITE_\w+)$/.test(systemCodeOf(error) ?? '');
  if (!isExpected) throw error;
  process.stderr.write(`anamnesis: ${plain(messageOf(error))}\n`);
  process.exitCode = 1;
}

/** SQLite does not say which of its files is damaged, so we look. */
async function nameDamage(error: unknown): Promise<never> {
  if (isCorruption(error)) {
    const [{ checkDatabases }, { homeAt }] = await Promise.all([
      import('../store/backup.ts'),
      import('../store/home.ts'),
    ]);
    checkDatabases(homeAt(program.opts().home));
  }
  throw error;
}

process.stdout.on('error', (error) => {
  // A reader such as `head` has seen enough.
  if (systemCodeOf(error) !== 'EPIPE') complain(error);
  process.exit();
});

// A log that cannot be written, as on a full disk, must not take a server or an import down with it.
process.stderr.on('error', () => {});

await program.parseAsync().catch(nameDamage).catch(complain);
