import type { Command } from 'commander'
import { refuseUrl, withHost } from '../connect.ts'
import { exitStatus } from '../exit.ts'
import { formatBytes, printJson, printTable, tell } from '../print.ts'
import type { GcOptions, GcReport } from '../upkeep/gc.ts'

export function gc(program: Command): void {
  program
    .command('gc')
    .description('delete what the retention setting lets go, and return free space to the disk')
    .option('--dry-run', 'say what would be deleted, and delete nothing')
    .option('--ignore-absent-plugins', 'go on though the store has data of plugins that the config leaves out')
    .option('--json', 'print {dry_run, sessions, audit_rows, store_freed_bytes}')
    .action(async ({ json, ...options }: GcOptions & { json?: boolean }, command: Command) => {
      refuseUrl(command)
      const { engineOf } = await import('../../app/host.ts')
      const { collectGarbage } = await import('../upkeep/gc.ts')
      const report = await withHost(command, (host) => {
        const { sessionDays, auditDays } = host.settings.retention
        if (!sessionDays && !auditDays)
          tell('Nothing expires until the config sets retention.sessionDays or retention.auditDays.')
        return collectGarbage(engineOf(host), options)
      })
      if (json) printJson(report)
      else printReport(report)
      if (report.sessions.some(({ status }) => status === 'failed')) process.exitCode = exitStatus.failed
    })
}

function printReport({ dry_run, sessions, audit_rows, store_freed_bytes }: GcReport): void {
  const rows = sessions.map(({ id, name, status, freed_bytes, reason }) => [
    id,
    name,
    dry_run && status === 'deleted' ? 'would go' : status,
    formatBytes(freed_bytes),
    reason,
  ])
  if (rows.length > 0) printTable(['session', 'name', 'status', 'files', 'reason'], rows)
  const deleted = sessions.filter(({ status }) => status === 'deleted')
  const bytes = deleted.reduce((sum, { freed_bytes }) => sum + freed_bytes, store_freed_bytes ?? 0)
  const totals = `sessions: ${deleted.length}, audit rows: ${audit_rows}, space: ${formatBytes(bytes)}`
  process.stdout.write(`${dry_run ? 'Would delete' : 'Deleted'} ${totals}\n`)
}
