import { type Command, Option } from 'commander'
import type { SessionHandle } from '#sdk'
import { type TaskMode, taskModes } from '#sdk/call'
import { toSeconds } from '../arguments.ts'
import { withSession } from '../connect.ts'
import { exitStatus } from '../exit.ts'
import { printJson } from '../print.ts'
import type { RunOptions } from '../run/run-cells.ts'

interface Options extends RunOptions {
  mode?: TaskMode
  requireSubmission?: boolean
}

export function run(program: Command): void {
  program
    .command('run')
    .description('run a notebook, or a .py split at "# %%", in a new session')
    .argument('<file>', 'a .ipynb or .py file')
    .argument('[args...]', 'for a script; put "--" before them')
    .option('--timeout <seconds>', 'interrupt any cell that takes longer', toSeconds)
    .option('--keep-going', 'run the remaining cells after one fails')
    .option('--figures <folder>', 'where to save figures', 'labhost-figures')
    .addOption(new Option('--mode <mode>', 'the task mode; default: analysis_run').choices(taskModes))
    .option('--require-submission', 'fail unless the run ends with a verified submission of a completed task')
    .option('--json', 'print {session, status, cells, submission}; live output goes to stderr')
    .action(async (file: string, args: string[], options: Options, command: Command) => {
      const { cellsToRun } = await import('../run/cells-to-run.ts')
      const { runCells } = await import('../run/run-cells.ts')
      const { fetchStanding, isSuccess, showSubmission, tellShortfall } = await import('../run/submission.ts')
      const { exitStatusIn } = await import('../../plugins/kernel/script.ts')
      const { mode, json, requireSubmission = false } = options
      const cells = await cellsToRun(file, args, options.keepGoing)
      const work = async (session: SessionHandle) => ({
        ...(await runCells(session, file, cells, options)),
        ...(await fetchStanding(session)),
      })
      const report = await withSession(command, { mode }, work, { ownCode: true })
      if (json) printJson(report)
      else if (report.submission) showSubmission(report.submission)
      tellShortfall(report, requireSubmission || mode !== undefined)
      if (report.status !== 'ok' || (requireSubmission && !isSuccess(report)))
        process.exitCode = exitStatusIn(report.cells.at(-1)?.notices ?? []) || exitStatus.failed
    })
}
