import type { Command } from 'commander'
import { newId } from '#lib/ids'
import type { SessionRequest } from '#sdk'
import { HostError, messageOf } from '#sdk/errors'
import { localOperator, localUser } from '../../core/identity/team.ts'
import type { Access } from '../../plugins/mcp-server/client-state.ts'
import { closeAfterGuests, connectTo, openHost, remoteUrl } from '../connect.ts'
import { onStopRequest } from '../exit.ts'
import { inLastingProcess } from '../lasting-process.ts'
import { tell } from '../print.ts'
import { type TargetOptions, targetIn, withTargetOptions } from '../target.ts'

export function mcp(program: Command): void {
  withTargetOptions(program.command('mcp'))
    .description('be an MCP server on stdio')
    .action(async (options: TargetOptions, command: Command) => {
      const [url, place] = [remoteUrl(command), targetIn(options)]
      if (url) await serve(remoteHost(command, url, place), new Promise(onStopRequest))
      else await inLastingProcess(({ stopped, letClientGo }) => serve(ownHost(command, place, letClientGo), stopped))
    })
}

async function serve(access: ClosableAccess, stopped: Promise<void>): Promise<void> {
  const { serveOnStdio } = await import('../../plugins/mcp-server/stdio.ts')
  await serveOnStdio(access, stopped, tell)
  await access.close()
}

/** Closing throws what kept the host from starting, which decides the exit status. */
type ClosableAccess = Access & { close(): Promise<unknown> }

function ownHost(command: Command, place: SessionRequest, letClientGo: () => void): ClosableAccess {
  const presence = new AbortController()
  const { get, settle } = onDemand(async () => {
    const opened = await openHost(command, { attended: true, surface: 'mcp' })
    const warnings = await opened.preflight().catch((error) => opened.close().then(() => Promise.reject(error)))
    for (const warning of warnings) tell(warning)
    return opened
  })
  let claimed: Promise<string> | undefined
  return {
    connection: get,
    defaultName() {
      claimed ??= get().then(async (host) => {
        const { claimDefaultSession } = await import('../../plugins/mcp-server/default-session.ts')
        const { engineOf, originOf } = await import('../../app/host.ts')
        const attachment = { ...originOf(host), left: presence.signal, isAlone: true }
        return claimDefaultSession(host, localUser, place, (id) =>
          engineOf(host).router.attach(localOperator, id, attachment),
        )
      })
      return claimed
    },
    resumes: true,
    answer: async (id, answer) => (await get()).answerApproval(id, answer),
    commandFlags: async () => ['--data-dir', (await get()).settings.dataDir],
    async close() {
      presence.abort()
      const host = await settle()
      if (host) await closeAfterGuests(host, letClientGo)
    },
  }
}

function remoteHost(command: Command, url: string, place: SessionRequest): ClosableAccess {
  const { get, settle } = onDemand(() => connectTo(url, command, 'agent'))
  const defaultName = newId('mcp-client')
  const answer: Access['answer'] = async (id, answer) =>
    (await connectTo(url, command, 'operator')).answerApproval(id, answer)
  return {
    connection: get,
    async defaultName() {
      if (place.target) await (await get()).openSession({ name: defaultName, ...place })
      return defaultName
    },
    resumes: false,
    // Handing over the operator's token is how they opt in.
    answer: process.env.LABHOST_OPERATOR_TOKEN ? answer : undefined,
    commandFlags: async () => ['--url', url],
    close: settle,
  }
}

/** Starts at the first `get`, so that listing tools waits for no host. `settle` waits only for a start that has begun. */
function onDemand<Value>(start: () => Promise<Value>): { get(): Promise<Value>; settle(): Promise<Value | undefined> } {
  let started: Promise<Value> | undefined
  let explained: Promise<Value> | undefined
  return {
    get() {
      started ??= start()
      explained ??= started.catch((error) => {
        const message = `labhost could not start. ${messageOf(error)} Once that is fixed, restart this MCP server.`
        tell(message)
        throw new HostError('unavailable', message)
      })
      return explained
    },
    settle: async () => started,
  }
}
