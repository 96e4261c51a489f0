import { clip, inert } from '#lib/wording'
import { type ConnectorCheck, checkConnector } from '../../plugins/science/check/check.ts'
import { exitStatus } from '../exit.ts'
import { printJson, printList, tell } from '../print.ts'
import { connectorsAt } from './manifest.ts'

const recordsShown = 2

export async function checkOffline(path: string, { json }: { json?: boolean }): Promise<void> {
  const { connectors, fixtures } = await connectorsAt(path)
  const checks = (await Promise.all(connectors.map((connector) => checkConnector(connector, fixtures)))).flat()
  const failed = checks.filter(({ problem }) => problem).length
  if (failed > 0) process.exitCode = exitStatus.failed
  if (json) return printJson({ ok: failed === 0, checks })

  checks.forEach(printRecords)
  printList(checks, {
    connector: 'connector',
    result: ({ problem }) => (problem ? 'FAILED' : 'ok'),
    check: ({ claim, problem }) => (problem ? `${claim}. ${problem}` : claim),
  })
  tell(`${checks.length - failed} of ${checks.length} checks passed.`)
}

function printRecords({ connector, records = [] }: ConnectorCheck): void {
  for (const { id, title, url, attributes } of records.slice(0, recordsShown)) {
    const fields = Object.entries({ title, url, ...attributes })
    const lines = fields.map(([name, value]) => `  ${name}: ${clip(JSON.stringify(value ?? null), 100)}`)
    process.stdout.write(`${[`${connector} ${id}`, ...lines].map((line) => inert(line)).join('\n')}\n\n`)
  }
}
