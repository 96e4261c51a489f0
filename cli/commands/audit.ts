import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { type Command, Option } from 'commander'
import type { Host } from '../../app/host.ts'
import type { AuditFilter, AuditRow } from '../../core/store/audit-log.ts'
import { toCount, toMoment } from '../arguments.ts'
import { withHost } from '../connect.ts'
import { formatTime, printList } from '../print.ts'

interface Options extends AuditFilter {
  limit?: number
  json?: boolean
}

const tableRows = 50

export function audit(program: Command): void {
  program
    .command('audit')
    .description('show the record of calls, or export it')
    .option('--session <id>', "a session's id or name")
    .option('--method <glob>', 'such as "science.*"')
    .option('--caller <user>')
    .option('--surface <name>', 'such as cell, http or cli')
    .addOption(new Option('--status <status>').choices(['ok', 'error', 'started']))
    .option('--since <time>', 'a date such as 2026-03-31, or an age such as 30m, 2h or 7d', toMoment)
    .option('--limit <count>', `only the latest; default: ${tableRows} in the table, and all with --json`, toCount)
    .option('--json', 'print JSON Lines, oldest first')
    .action((options: Options, command: Command) => withHost(command, (host) => show(host, options)))
}

async function show(host: Host, options: Options): Promise<void> {
  const { json, limit = json ? undefined : tableRows, session, ...given } = options
  const { engineOf } = await import('../../app/host.ts')
  // An agent could delete its session and open another under that name, or under the old id as a name.
  const within = session ? [session, ...engineOf(host).sessions.catalog.everWith('name', session)] : undefined
  const filter = { ...given, within }
  const rows = limit ? latest(host.audit({ ...filter, newestFirst: true }), limit) : host.audit(filter)
  if (json) return pipeline(Readable.from(asLines(rows)), process.stdout, { end: false })
  printList([...rows], {
    time: ({ at }) => formatTime(at),
    session: 'session_id',
    caller: 'caller',
    surface: 'surface',
    method: 'method',
    outcome: ({ error_code, status }) => error_code ?? status,
    target: ({ resources }) => resources[0] ?? null,
  })
}

function latest(newestFirst: Iterable<AuditRow>, limit: number): AuditRow[] {
  const rows: AuditRow[] = []
  for (const row of newestFirst) if (rows.push(row) === limit) break
  return rows.reverse()
}

function* asLines(rows: Iterable<AuditRow>): Generator<string> {
  for (const row of rows) yield `${JSON.stringify(row)}\n`
}
