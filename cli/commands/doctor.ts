import type { Command } from 'commander'
import type { Finding } from '#sdk'
import { version } from '#sdk/version'
import type { Host } from '../../app/host.ts'
import { withHost } from '../connect.ts'
import { exitStatus } from '../exit.ts'
import { printJson, printList } from '../print.ts'

export function doctor(program: Command): void {
  program
    .command('doctor')
    .description('check the config, the store and what the plugins depend on')
    .option('--json', 'print {findings}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const findings = await withHost(command, examine)
      if (json) printJson({ findings })
      else printList(findings, { status: 'status', subject: 'subject', finding: 'message' })
      if (findings.some(({ status }) => status === 'problem')) process.exitCode = exitStatus.failed
    })
}

async function examine(host: Host): Promise<Finding[]> {
  const { configFile, workspace } = host.settings
  const ok = (subject: string, message: string): Finding => ({ status: 'ok', subject, message })
  return [
    ok('labhost', `${version}, on Node ${process.versions.node}`),
    ok('config', configFile ?? 'None, so the bundled plugins load with their defaults.'),
    ok('workspace', workspace ?? 'A folder for each session.'),
    ...(await host.diagnose()),
  ]
}
