import { type Command, Option } from 'commander'
import type { Answer, Approval, Connection } from '#sdk'
import { describeApproval } from '#sdk/describe-approval'
import { HostError } from '#sdk/errors'
import { withConnection } from '../connect.ts'
import { formatTime, printJson, printList, tell } from '../print.ts'

function asOperator<Result>(command: Command, work: (connection: Connection) => Result): Promise<Awaited<Result>> {
  return withConnection(command, work, 'operator')
}

export function approvals(program: Command): void {
  const parent = program.command('approvals').description('list and answer the calls that wait for a person')

  parent
    .command('list', { isDefault: true })
    .description('list the pending approvals, oldest first')
    .option('--json', 'print {approvals}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const approvals = await asOperator(command, (connection) => connection.listApprovals())
      if (json) return printJson({ approvals })
      const asked = ({ created_at }: Approval): string => formatTime(created_at)
      printList(approvals, { approval: 'id', asked, user: 'user', session: 'session_id', call: 'title' })
    })

  parent
    .command('show')
    .description('show all that one asks for')
    .argument('<id>')
    .action(async (id: string, _, command: Command) => {
      const pending = await asOperator(command, (connection) => connection.listApprovals())
      const approval = pending.find((each) => each.id === id)
      if (!approval) throw new HostError('not_found', `No approval "${id}" is pending.`)
      process.stdout.write(`${describeApproval(approval)}\n`)
    })

  for (const decision of ['allow', 'deny'] as const) {
    parent
      .command(decision)
      .description(`${decision} a call, and with --scope save that as a rule`)
      .argument('<id>')
      .addOption(new Option('--scope <scope>').choices(['once', 'session', 'project', 'global']).default('once'))
      .option('--pattern <glob>', "the rule's target; default: this very target")
      .action(async (id: string, options: Pick<Answer, 'scope' | 'pattern'>, command: Command) => {
        const answered = await asOperator(command, (connection) =>
          connection.answerApproval(id, { decision, ...options }),
        )
        printJson(answered)
        if (answered.requires_continue)
          tell('The host that asked has stopped, so nothing has run. The same call will be let through once.')
      })
  }

  parent
    .command('rules')
    .description('list the rules, from the config and from answers')
    .option('--json', 'print {rules}')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const rules = await asOperator(command, (connection) => connection.listRules())
      if (json) return printJson({ rules })
      printList(rules, {
        rule: 'id',
        decision: 'decision',
        method: 'method',
        target: 'target',
        scope: 'scope',
        of: 'scope_id',
        'only in': 'origin',
      })
    })

  parent
    .command('forget')
    .description('remove a rule that an answer saved')
    .argument('<rule>')
    .action(async (id: string, _, command: Command) => {
      await asOperator(command, (connection) => connection.removeRule(id))
      tell(`Removed ${id}.`)
    })
}
