import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { HostError, messageOf } from '#sdk/errors'
import type { Report } from '../../plugins/record/replay/report.ts'
import { confirm, isOnTerminal } from '../approve.ts'
import { toCount, toSeconds } from '../arguments.ts'
import { configOf, type GlobalOptions } from '../connect.ts'
import { exitStatus, stopSignal } from '../exit.ts'
import { printJson, tell } from '../print.ts'
import { printReport, summaryOf } from '../replay-report.ts'

interface Options {
  install?: boolean
  notebook?: string
  timeout?: number
  maxGib: number
  allowUnsandboxed?: boolean
  json?: boolean
}

export function replay(program: Command): void {
  program
    .command('replay')
    .description('verify a crate, run its cells again offline, and compare what they make')
    .argument('<crate>', 'a zip from "labhost export --format crate"')
    .option('--install', 'build the recorded environment if it is missing, unasked')
    .option('--notebook <file>', "run an edited copy of the crate's notebook")
    .option('--timeout <seconds>', 'interrupt any cell that takes longer', toSeconds)
    .option('--max-gib <size>', 'refuse a crate that unpacks to more', toCount, 16)
    .option('--allow-unsandboxed', 'if there is no sandbox, run its code with your own rights, unasked')
    .option('--json', 'print {status, files, artifacts, submission, cells, parting, missing, …}')
    .addHelpText(
      'after',
      '\nGive the data that the crate only cites with --mount.\n' +
        'Exit status: 0 if something was compared and all of it agrees, 1 if something differs, 3 if it could not be checked.',
    )
    .action(async (file: string, options: Options, command: Command) => {
      const report = await reportOn(file, options, command)
      if (report) {
        if (options.json) printJson(report)
        else printReport(report)
        tell(summaryOf(report), report.status === 'identical' ? 'info' : 'warn')
      }
      if (report?.status !== 'identical')
        process.exitCode = report?.status === 'different' ? exitStatus.failed : exitStatus.unchecked
    })
}

/** Undefined, once it has said why, if the replay could not be made. */
async function reportOn(
  file: string,
  { install, maxGib, allowUnsandboxed, notebook, timeout }: Options,
  command: Command,
): Promise<Report | undefined> {
  const { replayCrate } = await import('../../plugins/record/replay/replay.ts')
  const { createHost } = await import('../../app/create-host.ts')
  const { builtIn } = await import('../../app/built-in.ts')
  const { withCompanions } = await import('../../app/companions.ts')
  const { bundled } = await import('../../plugins/index.ts')
  const { config: named, mount } = command.optsWithGlobals<GlobalOptions>()
  const { config, settings } = await configOf(command)
  const signal = stopSignal()
  return replayCrate({
    createHost,
    file,
    notebook,
    timeout,
    maxBytes: maxGib * 2 ** 30,
    builtIn,
    // A crate's code can reach these two, so the user's own are given only when asked for.
    plugins: withCompanions((named && config.plugins) || bundled),
    mounts: mount && settings.mounts.map(({ path }) => path),
    settings,
    kernelOptions: config.options.kernel,
    signal,
    withoutSandbox: async (reason) => (allowUnsandboxed ? undefined : askFirst(reason, signal)),
    onMissing: (line) => tell(`Missing. ${inert(line)}`, 'warn'),
    async mayInstall(sources) {
      tell(
        `${install ? 'Building' : '--install would build'} the recorded environment, from: ${inert(sources.join(', '))}`,
      )
      return install || (isOnTerminal() && (await confirm('Build it now?', signal)))
    },
    onProgress: tell,
    onCell: ({ number, replayed }, count) => isOnTerminal() && tell(`Cell ${number} of ${count}: ${replayed}`),
    // A refusal quotes the crate, and a failed build its packages.
  }).catch((error) => void tell(messageOf(error).split('\n').map(inert).join('\n  '), 'error'))
}

async function askFirst(reason: string, signal: AbortSignal): Promise<void> {
  const danger = `There is no sandbox (${reason.replace(/\.$/, '')}), so the crate's code would have your files and your network.`
  if (!isOnTerminal())
    throw new HostError('denied', `${danger} Nobody is there to ask. If you trust the crate, pass --allow-unsandboxed.`)
  tell(danger, 'warn')
  if (!(await confirm('Run it?', signal))) throw new HostError('denied', 'The crate was verified, and not run.')
}
