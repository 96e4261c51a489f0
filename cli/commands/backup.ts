import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { collect } from '../arguments.ts'
import { refuseUrl, settingsOf } from '../connect.ts'
import { exitStatus } from '../exit.ts'
import { formatBytes, printJson, tell } from '../print.ts'

export function backup(program: Command): void {
  program
    .command('backup')
    .description('copy the data folder, consistently, while hosts use it')
    .argument('<folder>', 'a new or empty folder; to restore, give a copy of it as --data-dir')
    .option('--exclude <name>', 'leave out a folder of the data folder, such as projects; may be repeated', collect)
    .option('--json', 'print {folder, sessions, files, bytes, unreadable}')
    .action(
      async (folder: string, { exclude = [], json }: { exclude?: string[]; json?: boolean }, command: Command) => {
        refuseUrl(command)
        const { backUp } = await import('../upkeep/backup.ts')
        const report = await backUp(await settingsOf(command), folder, exclude)
        const totals = `sessions: ${report.sessions}, files: ${report.files}, size: ${formatBytes(report.bytes)}`
        if (json) printJson(report)
        else process.stdout.write(`Copied to ${report.folder} (${totals})\n`)
        for (const { path, reason } of report.unreadable) tell(inert(`The backup lacks ${path}: ${reason}`), 'error')
        if (report.unreadable.length > 0) process.exitCode = exitStatus.failed
      },
    )
}
