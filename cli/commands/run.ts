import { type Command, Option } from 'commander'
import { taskModes } from '#sdk/call'
import { toSeconds } from '../arguments.ts'
import type { RunOptions } from '../run/run-cells.ts'
import { withTargetOptions } from '../target.ts'

export function run(program: Command): void {
  withTargetOptions(program.command('run'))
    .description('run a notebook, an R script, or a .py split at "# %%", in a new session')
    .argument('<file>', 'a .ipynb, .py or .R file')
    .argument('[args...]', 'for a script; put "--" before them')
    .option('--timeout <seconds>', 'interrupt any cell that takes longer', toSeconds)
    .option('--keep-going', 'run the remaining cells after one fails')
    .option('--figures <folder>', 'where to save figures', 'labhost-figures')
    .addOption(new Option('--mode <mode>', 'the task mode; default: analysis_run').choices(taskModes))
    .option('--require-submission', 'fail unless the run ends with a verified submission of a completed task')
    .option('--json', 'print {session, status, cells, submission}; live output goes to stderr')
    .action(async (file: string, args: string[], options: RunOptions, command: Command) => {
      const { runFile } = await import('../run/run-cells.ts')
      await runFile(file, args, options, command)
    })
}
