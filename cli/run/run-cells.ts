import { existsSync, readFileSync } from 'node:fs'
import { dirname, join, parse, resolve } from 'node:path'
import type { Command } from 'commander'
import type { HostEvent, SessionHandle, TaskMode } from '#sdk'
import { messageOf } from '#sdk/errors'
import { type Cell, type CellStatus, isFinished, type OutputChange } from '../../plugins/kernel/contract.ts'
import { exitStatusIn } from '../../plugins/kernel/script.ts'
import { type GlobalOptions, remoteUrl, withSession } from '../connect.ts'
import { exitStatus, onStopRequest } from '../exit.ts'
import { printJson, tell } from '../print.ts'
import { type TargetOptions, targetIn } from '../target.ts'
import { cellsToRun } from './cells-to-run.ts'
import { saveFigures } from './figures.ts'
import type { SourceCell } from './read-cells.ts'
import { fetchStanding, isSuccess, showSubmission, tellShortfall } from './submission.ts'
import { Terminal } from './terminal.ts'

export interface RunOptions extends TargetOptions {
  timeout?: number
  keepGoing?: boolean
  figures: string
  json?: boolean
  mode?: TaskMode
  requireSubmission?: boolean
}

interface Report {
  session: string
  /** `ok`, or the status of the first cell that failed. */
  status: CellStatus
  cells: Cell[]
  figures: string[]
}

export async function runFile(file: string, args: string[], options: RunOptions, command: Command): Promise<void> {
  const { mode, json, requireSubmission = false } = options
  const cells = await cellsToRun(file, args, options.keepGoing)
  useInlineMetadata(file, command)
  const work = async (session: SessionHandle) => ({
    ...(await runCells(session, file, cells, options)),
    ...(await fetchStanding(session)),
  })
  const report = await withSession(command, { mode, ...targetIn(options) }, work, { ownCode: true })
  if (json) printJson(report)
  else if (report.submission) showSubmission(report.submission)
  tellShortfall(report, requireSubmission || mode !== undefined)
  if (report.status !== 'ok' || (requireSubmission && !isSuccess(report)))
    process.exitCode = exitStatusIn(report.cells.at(-1)?.notices ?? []) || exitStatus.failed
}

/** A script that lists its own packages gets them, unless the user has named an environment or an interpreter. */
function useInlineMetadata(file: string, command: Command): void {
  if (!/\.py$/i.test(file) || !/^(\uFEFF)?# \/\/\/ script[ \t]*\r?$/m.test(readFileSync(file, 'utf8'))) return
  if (command.optsWithGlobals<GlobalOptions>().env || process.env.LABHOST_ENV) return
  if (remoteUrl(command)) tell(`The packages that ${file} lists are not installed, since the host is another process.`)
  else if (process.env.LABHOST_KERNEL_PYTHON)
    tell(`The packages that ${file} lists are not installed, since LABHOST_KERNEL_PYTHON is set. Add --env ${file}.`)
  else command.parent?.setOptionValue('env', resolve(file))
}

async function runCells(
  session: SessionHandle,
  file: string,
  sources: SourceCell[],
  options: RunOptions,
): Promise<Report> {
  const report: Report = { session: session.id, status: 'ok', cells: [], figures: [] }
  const folder = resolve(options.figures, `${parse(file).name}-${session.id}`)
  const terminal = new Terminal(options.json ? process.stderr : process.stdout)
  const ended = new AbortController()
  const events = session.events({ signal: ended.signal })[Symbol.asyncIterator]()
  let stopping = false
  onStopRequest(() => {
    stopping = true
    session.call('kernel.interrupt').catch((error) => tell(messageOf(error)))
  })

  const fetchCell = (cell_id: string): Promise<Cell> => session.call('kernel.result', { cell_id })
  const keepFigures = (cell: Cell, index: number): void => {
    try {
      for (const path of saveFigures(folder, index + 1, cell).filter((each) => !report.figures.includes(each))) {
        report.figures.push(path)
        tell(`Saved a figure: ${path}`)
      }
    } catch (error) {
      tell(
        `Cannot save the figures of cell ${index + 1}: ${messageOf(error)}. They are stored in the session, as ${cell.cell_id}.`,
      )
    }
  }

  try {
    for (const [index, { code, language, mayFail }] of sources.entries()) {
      if (stopping) return { ...report, status: report.status === 'ok' ? 'interrupted' : report.status }
      const input = { code, language, timeout: options.timeout, wait: 0 }
      const { cell_id } = await session.call<Cell>('kernel.execute', input)
      await showUntilEnd(cell_id, events, terminal)
      const cell = await fetchCell(cell_id)
      report.cells.push(cell)
      keepFigures(cell, index)

      if (exitStatusIn(cell.notices) !== undefined) {
        if (report.status === 'ok') report.status = cell.status
        break
      }
      const neverRan = cell.generation === null
      if (cell.status === 'ok' || (mayFail && cell.status === 'error' && !neverRan)) continue
      if (report.status === 'ok') report.status = cell.status
      if (neverRan) break
      explainMissingModule(file, cell)
      tell(`Cell ${index + 1} of ${sources.length} ended with the status "${cell.status}".`)
      if (!options.keepGoing) break
    }
  } finally {
    ended.abort()
  }

  if (terminal.sawUpdate) {
    report.cells = await Promise.all(report.cells.map(({ cell_id }) => fetchCell(cell_id)))
    report.cells.forEach(keepFigures)
  }
  return report
}

function explainMissingModule(file: string, { outputs }: Cell): void {
  const error = outputs.findLast((output) => output.output_type === 'error')
  const name = /^No module named '(\w+)'/.exec(error?.evalue ?? '')?.[1]
  const folder = dirname(resolve(file))
  if (!name || ![name, `${name}.py`].some((each) => existsSync(join(folder, each)))) return
  const option = /\.py$/i.test(file) ? '--mount' : '--workspace'
  tell(`${name} lies beside ${file}, where the kernel does not find it. Add ${option} ${folder}.`)
}

async function showUntilEnd(cellId: string, events: AsyncIterator<HostEvent>, terminal: Terminal): Promise<void> {
  for (let next = await events.next(); !next.done; next = await events.next()) {
    const { type, data } = next.value
    if (data.cell_id !== cellId) continue
    if (type === 'cell_output') {
      for (const change of data.changes as OutputChange[]) terminal.show(change)
    } else if (type === 'cell_notice' && data.kind !== 'script_exit') {
      terminal.endLines()
      tell(String(data.message))
    } else if (type === 'cell_status' && isFinished(String(data.status))) {
      break
    }
  }
  terminal.endCell()
}
