import type { Command } from 'commander'
import { withHost } from '../connect.ts'
import { UsageError } from '../exit.ts'
import { formatTime, printJson, printList, tell } from '../print.ts'

interface Options {
  operator?: boolean
  user?: string
  label?: string
  json?: boolean
}

const kindOf = ({ operator }: Options): 'operator' | 'agent' => (operator ? 'operator' : 'agent')

export function token(program: Command): void {
  const parent = program.command('token').description('show, create and revoke tokens')

  parent
    .command('show', { isDefault: true })
    .description("print this account's own agent token")
    .option('--operator', 'the operator token instead; never give it to an agent')
    .action(async (options: Options, command: Command) => {
      const { localTokens } = await import('../../core/identity/local-tokens.ts')
      const token = await withHost(command, ({ settings }) => localTokens(settings)[kindOf(options)])
      if (!token)
        throw new UsageError(
          'A team\'s host keeps no token that can be shown. Make one with "labhost token create --user NAME".',
        )
      process.stdout.write(`${token}\n`)
    })

  parent
    .command('create')
    .description('print a new token, of which only the digest is kept')
    .option('--user <name>', 'one of team.users in the config; default: local')
    .option('--operator', 'a token for a person, which can answer approvals')
    .option('--label <text>', 'what it is for')
    .option('--json', 'print {id, token}')
    .action(async (options: Options, command: Command) => {
      const created = await withHost(command, (host) => host.createToken({ ...options, kind: kindOf(options) }))
      if (options.json) return printJson(created)
      process.stdout.write(`${created.token}\n`)
      tell(`It cannot be shown again. Revoke it with: labhost token revoke ${created.id}`)
    })

  parent
    .command('list')
    .description('list the tokens that were created')
    .option('--json', 'print {tokens}')
    .action(async ({ json }: Options, command: Command) => {
      const tokens = await withHost(command, (host) => host.listTokens())
      if (json) return printJson({ tokens })
      printList(tokens, {
        token: 'id',
        user: 'user',
        kind: 'kind',
        created: ({ created_at }) => formatTime(created_at),
        expires: ({ expires_at }) => expires_at && formatTime(expires_at),
        revoked: ({ revoked_at }) => revoked_at && formatTime(revoked_at),
        label: 'label',
      })
    })

  parent
    .command('revoke')
    .description('make a token useless at once, in every running host')
    .argument('<id>')
    .action(async (id: string, _, command: Command) => {
      await withHost(command, (host) => host.revokeToken(id))
      tell(`Revoked ${id}.`)
    })
}
