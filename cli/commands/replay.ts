import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { HostError } from '#sdk/errors'
import { type ArtifactReport, hasFailed, type Report } from '../../plugins/record/replay/report.ts'
import { confirm, isOnTerminal } from '../approve.ts'
import { toCount, toSeconds } from '../arguments.ts'
import { configOf, type GlobalOptions } from '../connect.ts'
import { exitStatus, stopSignal } from '../exit.ts'
import { printJson, printTable, tell } from '../print.ts'

interface Options {
  notebook?: string
  timeout?: number
  maxGib: number
  allowUnsandboxed?: boolean
  json?: boolean
}

export function replay(program: Command): void {
  program
    .command('replay')
    .description('verify a crate, run its cells again offline, and compare the artifacts')
    .argument('<crate>', 'a zip from "labhost export --format crate"')
    .option('--notebook <file>', "run an edited copy of the crate's notebook")
    .option('--timeout <seconds>', 'interrupt any cell that takes longer', toSeconds)
    .option('--max-gib <size>', 'refuse a crate that unpacks to more', toCount, 16)
    .option('--allow-unsandboxed', 'if there is no sandbox, run its code with your own rights, unasked')
    .option('--json', 'print {status, artifacts, cells, drift, packages, notes}')
    .addHelpText('after', '\nExit status: 0 if nothing differs, 1 if something does or the crate is refused.')
    .action(async (file: string, { maxGib, allowUnsandboxed, json, ...options }: Options, command: Command) => {
      const { replayCrate } = await import('../../plugins/record/replay/replay.ts')
      const { createHost } = await import('../../app/create-host.ts')
      const { builtIn } = await import('../../app/built-in.ts')
      const { withCompanions } = await import('../../app/companions.ts')
      const { bundled } = await import('../../plugins/index.ts')
      const named = command.optsWithGlobals<GlobalOptions>().config
      const { config, settings } = await configOf(command)
      const signal = stopSignal()
      const report = await replayCrate({
        createHost,
        ...options,
        file,
        maxBytes: maxGib * 2 ** 30,
        builtIn,
        // A crate's code can call these, so the user's own are loaded only when asked for.
        plugins: withCompanions((named && config.plugins) || bundled),
        settings,
        kernelOptions: config.options.kernel,
        signal,
        withoutSandbox: async (reason) => (allowUnsandboxed ? undefined : askFirst(reason, signal)),
        onCell: ({ number, replayed }, count) => isOnTerminal() && tell(`Cell ${number} of ${count}: ${replayed}`),
      }).catch((error) => {
        // A refusal quotes the crate.
        throw error instanceof HostError ? new HostError(error.code, inert(error.message)) : error
      })
      if (json) printJson(report)
      else printReport(report)
      tell(summaryOf(report), report.status === 'identical' ? 'info' : 'warn')
      if (report.status === 'different') process.exitCode = exitStatus.failed
    })
}

async function askFirst(reason: string, signal: AbortSignal): Promise<void> {
  const danger = `There is no sandbox (${reason.replace(/\.$/, '')}), so the crate's code would have your files and your network.`
  if (!isOnTerminal())
    throw new HostError('denied', `${danger} Nobody is there to ask. If you trust the crate, pass --allow-unsandboxed.`)
  tell(danger, 'warn')
  if (!(await confirm('Run it?', signal))) throw new HostError('denied', 'The crate was verified, and not run.')
}

const origins: Record<ArtifactReport['origin'], string> = {
  cell: '',
  call: 'From the tape.',
  agent: 'From a child agent, which is not run again.',
  given: 'An input.',
}

function printReport({ artifacts, cells, drift, packages, notes }: Report): void {
  if (artifacts.length > 0) {
    const rows = artifacts.map(({ filename, status, detail, origin }) => [filename, status, detail ?? origins[origin]])
    printTable(['artifact', 'status', 'detail'], rows)
  }
  const lines = [
    ...drift.map(({ message }) => message),
    ...cells
      .filter(hasFailed)
      .map(
        ({ number, replayed, error }) => `Cell ${number} had succeeded, and now ended as ${replayed}. ${error ?? ''}`,
      ),
    ...packages.map(
      ({ name, recorded, replayed }) => `${name} was ${recorded}, and is ${replayed ?? 'not installed'} here.`,
    ),
    ...notes,
  ]
  for (const line of lines) process.stdout.write(`${inert(line.trim())}\n`)
}

function summaryOf({ status, artifacts, cells, drift }: Report): string {
  const count = (wanted: ArtifactReport['status']): number => artifacts.filter((each) => each.status === wanted).length
  const restored = `Restored from the crate, and so not compared: ${count('restored')}.`
  if (status === 'identical')
    return `Every artifact that the cells make is identical: ${count('identical')}. ${restored}`
  if (status === 'nothing_compared')
    return `Nothing was compared: the cells ran, but made no artifact. Save results with host.save_artifact. ${restored}`
  return (
    `The replay differs. Artifacts: ${count('identical')} identical, ${count('different')} different, ` +
    `${count('missing')} missing. Calls that drifted: ${drift.length}. Cells that now fail: ${cells.filter(hasFailed).length}.`
  )
}
