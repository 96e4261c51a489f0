import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { type Command, Option } from 'commander'
import { inert } from '#lib/wording'
import { hasCode } from '#sdk/error-codes'
import { messageOf } from '#sdk/errors'
import type { CanaryResult } from '../../plugins/science/contract.ts'
import { toSeconds } from '../arguments.ts'
import { withConnection } from '../connect.ts'
import { exitStatus, UsageError } from '../exit.ts'
import { toJUnit } from '../junit.ts'
import { formatTime, printJson, printList, tell } from '../print.ts'

const onlyOutages = 3
const historyShown = 30

interface Options {
  json?: boolean
  junit?: string
  history?: boolean
  timeout?: number
}

export function canary(program: Command): void {
  program
    .command('canary')
    .description('check that each connector still understands its live upstream')
    .argument('[connectors...]', 'default: all that are enabled')
    .option('--json', 'print {connectors}')
    .option('--junit <file>', 'also write a JUnit report')
    .option('--timeout <seconds>', 'for each request; default: 30', toSeconds)
    .addOption(new Option('--history', 'show stored results, and probe nothing').conflicts(['junit', 'timeout']))
    .addHelpText('after', '\nExit status: 0 ok or degraded, 1 drift, 2 wrong usage, 3 outages only.')
    .action(async (named: string[], { json, junit, history, timeout }: Options, command: Command) => {
      const databases = named.length > 0 ? named : undefined
      const connectors = await (history
        ? ask(command, 'science.canary_history', { databases, limit: historyShown })
        : ask(command, 'science.canary', { databases, timeout }))
      if (json) printJson({ connectors })
      else printResults(connectors)
      if (junit) writeReport(junit, connectors)
      if (!history) process.exitCode = exitStatusFor(connectors)
    })
}

async function ask(command: Command, method: string, input: object): Promise<CanaryResult[]> {
  try {
    return await withConnection(command, async (connection) => {
      const session = await connection.openSession()
      return (await session.call<{ connectors: CanaryResult[] }>(method, input)).connectors
    })
  } catch (error) {
    // Status 1 means drift, so a canary that could not even run must not end with it.
    const isAbsent = hasCode(error, 'unknown_method')
    throw new UsageError(isAbsent ? 'The canary needs the science plugin. Add it to "plugins".' : messageOf(error))
  }
}

function printResults(results: CanaryResult[]): void {
  const checked = ({ checked_at }: CanaryResult): string => formatTime(checked_at)
  printList(results, { connector: 'id', status: 'status', checked, finding: 'message' })
  const further = results.flatMap(({ id, message: shown, operations = [] }) =>
    operations
      .filter(({ status, message }) => status !== 'ok' && !shown.endsWith(message))
      .map(({ name, status, message }) => `${id}/${name} is ${status}. ${message}`),
  )
  const changes = results.flatMap(({ id, changes = [] }) => changes.map((change) => `${id}: ${change}`))
  printLines('Further findings:', further)
  printLines('Changed since the run before:', changes)
  if (results.some(({ mirrored }) => mirrored)) tell('A mirror answered, so this says nothing of the live services.')
}

function printLines(heading: string, lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`\n${heading}\n${lines.map((line) => `  ${inert(line)}\n`).join('')}`)
}

function writeReport(file: string, results: CanaryResult[]): void {
  try {
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, toJUnit(results))
  } catch (error) {
    throw new UsageError(`Cannot write the JUnit report: ${messageOf(error)}`)
  }
}

function exitStatusFor(results: CanaryResult[]): number {
  if (results.some(({ status }) => status === 'drift')) return exitStatus.failed
  return results.some(({ status }) => status === 'unreachable') ? onlyOutages : 0
}
