import type { Command } from 'commander'
import type { SessionRequest, SessionSummary } from '#sdk'
import { withConnection } from '../connect.ts'
import { formatTime, printJson, printList, tell } from '../print.ts'
import { type TargetOptions, targetIn, withTargetOptions } from '../target.ts'

export function sessions(program: Command): void {
  const parent = program.command('sessions').description('list, open or delete sessions')

  parent
    .command('list', { isDefault: true })
    .description('list the sessions, newest first')
    .option('--json', 'print {sessions}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const sessions = await withConnection(command, (connection) => connection.listSessions())
      if (json) return printJson({ sessions })
      const created = ({ created_at }: SessionSummary): string => formatTime(created_at)
      const on = sessions.some(({ target }) => target) && { on: 'target' as const }
      printList(sessions, { session: 'id', name: 'name', created, project: 'project', ...on, 'in use by': 'owner' })
    })

  withTargetOptions(parent.command('new'))
    .description('open a session, and print its id')
    .argument('[name]', 'a name to resume it by')
    .option('--project <name>', "default: the workspace's path")
    .action(async (name: string | undefined, options: SessionRequest & TargetOptions, command: Command) => {
      const request = { name, project: options.project, ...targetIn(options) }
      const { id } = await withConnection(command, (connection) => connection.openSession(request))
      process.stdout.write(`${id}\n`)
    })

  parent
    .command('delete')
    .description('delete a session and what it stored; its audit rows stay')
    .argument('<session>', 'its id or name')
    .action(async (session: string, _, command: Command) => {
      await withConnection(command, (connection) => connection.deleteSession(session))
      tell(`Deleted ${session}.`)
    })
}
