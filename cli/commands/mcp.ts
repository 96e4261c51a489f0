import type { Command } from 'commander'
import { newId } from '#lib/ids'
import type { Connection } from '#sdk'
import type { Host } from '../../app/host.ts'
import { localUser } from '../../core/identity/team.ts'
import type { Access } from '../../plugins/mcp-server/client-state.ts'
import { HostError, messageOf } from '../../sdk/errors.ts'
import { remoteUrl, withConnection, withHost } from '../connect.ts'
import { onStopRequest } from '../exit.ts'
import { tell } from '../print.ts'

export function mcp(program: Command): void {
  program
    .command('mcp')
    .description('be an MCP server on stdio')
    .action(async (_, command: Command) => {
      const { serveOnStdio } = await import('../../plugins/mcp-server/stdio.ts')
      const url = remoteUrl(command)
      const { access, close } = url ? remoteHost(command, url) : ownHost(command)
      await serveOnStdio(access, new Promise(onStopRequest), tell)
      await close()
    })
}

interface Held {
  access: Access
  /** Throws what kept the host from starting, which decides the exit status. */
  close(): Promise<void>
}

function ownHost(command: Command): Held {
  const { get, close } = onDemand<Host>((use) => {
    const checkThenUse = async (host: Host): Promise<void> => {
      for (const warning of await host.preflight()) tell(warning)
      await use(host)
    }
    return withHost(command, checkThenUse, { attended: true, surface: 'mcp' })
  })
  let claimed: Promise<string> | undefined
  const access: Access = {
    connection: get,
    defaultName() {
      claimed ??= get().then(async (host) => {
        const { claimDefaultSession } = await import('../../plugins/mcp-server/default-session.ts')
        return claimDefaultSession(host, localUser)
      })
      return claimed
    },
    resumes: true,
    answer: async (id, answer) => (await get()).answerApproval(id, answer),
    commandFlags: async () => ['--data-dir', (await get()).settings.dataDir],
  }
  return { access, close }
}

function remoteHost(command: Command, url: string): Held {
  const { get, close } = onDemand<Connection>((use) => withConnection(command, use))
  const defaultName = newId('mcp-client')
  const answer: Access['answer'] = (id, answer) =>
    withConnection(command, (operator) => operator.answerApproval(id, answer), { tokenKind: 'operator' })
  const access: Access = {
    connection: get,
    defaultName: async () => defaultName,
    resumes: false,
    // Handing over the operator's token is how they opt in.
    answer: process.env.LABHOST_OPERATOR_TOKEN ? answer : undefined,
    commandFlags: async () => ['--url', url],
  }
  return { access, close }
}

/** Enters a `with…` function at the first `get`, so that listing tools waits for no host, and leaves it at `close`. */
function onDemand<Value>(within: (use: (value: Value) => Promise<void>) => Promise<void>): {
  get(): Promise<Value>
  close(): Promise<void>
} {
  let entered: Promise<Value> | undefined
  let left: Promise<void> | undefined
  let leave = (): void => {}
  const closing = new Promise<void>((resolve) => {
    leave = resolve
  })
  return {
    get() {
      entered ??= new Promise((resolve, reject) => {
        left = within((value) => {
          resolve(value)
          return closing
        })
        left.catch((error) => {
          const message = `labhost could not start. ${messageOf(error)} Once that is fixed, restart this MCP server.`
          tell(message)
          reject(new HostError('unavailable', message))
        })
      })
      return entered
    },
    async close() {
      leave()
      await left
    },
  }
}
