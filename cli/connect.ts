import { resolve } from 'node:path'
import type { Command } from 'commander'
import type { Connection, SessionHandle, SessionRequest, Settings } from '#sdk'
import { messageOf } from '#sdk/errors'
import type { LoadedConfig } from '../app/config/load.ts'
import type { Host } from '../app/host.ts'
import type { Launch } from '../core/config/settings.ts'
import type { TokenKind } from '../core/identity/local-tokens.ts'
import { isOnTerminal, withApprovals } from './approve.ts'
import { onStopRequest, UsageError } from './exit.ts'
import { tell, tellAs } from './print.ts'
import { allocate } from './target.ts'

// The host is imported where it is first needed, so that --help and --version answer at once.

export interface GlobalOptions {
  config?: string
  dataDir?: string
  workspace?: string
  flag?: string[]
  mount?: string[]
  env?: string
  mcpConfig?: string
  url?: string
  port?: number
}

/** Starts a host in this process. */
export async function openHost(command: Command, launch: Launch = {}): Promise<Host> {
  const { createHost } = await import('../index.ts')
  const { engineOf } = await import('../app/host.ts')
  const { config, ...found } = await configure(command)
  const host = await createHost(config, { ...found, label: `labhost ${command.name()}`, surface: 'cli', ...launch })
  tellAs(host.settings.log, (text) => engineOf(host).secrets.maskAll(text))
  return host
}

export async function withHost<Result>(
  command: Command,
  work: (host: Host) => Result,
  launch?: Launch,
): Promise<Awaited<Result>> {
  const host = await openHost(command, launch)
  try {
    return await work(host)
  } finally {
    await closeAfterGuests(host)
  }
}

/** A session's kernel is this process's, and another may still be using it. A server stops when it is told to. */
export async function closeAfterGuests(host: Host, onWaiting?: () => void): Promise<void> {
  const { engineOf } = await import('../app/host.ts')
  const { guests } = engineOf(host)
  if (guests.areHere && !host.settings.serving) {
    tell('Another client is using a session of this process, which stays until that leaves. Ctrl-C ends it.')
    onWaiting?.()
    await Promise.race([guests.untilGone(), new Promise<void>(onStopRequest)])
  }
  await host.close()
}

/** Works on the host at `--url` if there is one, and otherwise on one of this process's own. */
export async function withConnection<Result>(
  command: Command,
  work: (connection: Connection) => Result,
  tokenKind: TokenKind = 'agent',
): Promise<Awaited<Result>> {
  const url = remoteUrl(command)
  return url ? await work(await connectTo(url, command, tokenKind)) : await withHost(command, work)
}

/** Works in the session that is named, or a new one, and prompts for its approvals if there is a terminal. */
export async function withSession<Result>(
  command: Command,
  wanted: string | SessionRequest | undefined,
  work: (session: SessionHandle) => Promise<Result>,
  launch: Launch = {},
): Promise<Result> {
  const url = remoteUrl(command)
  const inSession = async (connection: Connection, host?: Host): Promise<Result> => {
    const session = await (typeof wanted === 'string'
      ? connection.resumeSession(wanted)
      : connection.openSession(wanted))
    return withApprovals(connection, { sessionId: session.id, isRemote: url !== undefined }, async () => {
      if (typeof wanted === 'string' || !wanted?.target) return work(session)
      await allocate(connection, session)
      return work(session).finally(() => release(session, host))
    })
  }
  if (url) return inSession(await connectTo(url, command, 'agent'))
  // Warnings are left to the first cell, which gives them as notices.
  return withHost(command, (host) => host.preflight().then(() => inSession(host, host)), {
    ...launch,
    attended: isOnTerminal(),
  })
}

/** One that another client is using is left to its idle time. */
export async function release(session: Pick<SessionHandle, 'call'>, host: Host | undefined): Promise<void> {
  if (host && (await import('../app/host.ts')).engineOf(host).guests.areHere) return
  await session
    .call('kernel.release', {})
    .catch((error) => tell(`${messageOf(error)} It is released once it has been idle.`, 'warn'))
}

export function remoteUrl(command: Command): string | undefined {
  return command.optsWithGlobals<GlobalOptions>().url || process.env.LABHOST_URL || undefined
}

/** For a command that works on the data folder, and must not seem to have worked on a remote host's. */
export function refuseUrl(command: Command): void {
  if (!remoteUrl(command)) return
  throw new UsageError(
    `"labhost ${command.name()}" works on a data folder. Run it on the host's machine, with no --url or LABHOST_URL.`,
  )
}

export async function settingsOf(command: Command): Promise<Settings> {
  return (await configOf(command)).settings
}

/** What a host would start with. The store is not opened. */
export async function configOf(command: Command): Promise<Pick<LoadedConfig, 'config'> & { settings: Settings }> {
  const { resolveSettings } = await import('../core/config/settings.ts')
  const { config, ...launch } = await configure(command)
  return { config, settings: resolveSettings(config, launch) }
}

async function configure(command: Command): Promise<Launch & LoadedConfig> {
  const { loadConfig } = await import('../app/config/load.ts')
  const { commaList, logSettings } = await import('../core/config/settings.ts')
  const {
    config: named,
    dataDir,
    workspace,
    flag,
    mount,
    port,
    mcpConfig,
    env,
  } = command.optsWithGlobals<GlobalOptions>()
  const loaded = await loadConfig(named || process.env.LABHOST_CONFIG)
  tellAs(logSettings(loaded.config, process.env))
  const servers = mcpConfig || process.env.LABHOST_MCP_CONFIG
  return {
    ...loaded,
    env: { ...process.env, LABHOST_MCP_CONFIG: servers, ...(env && { LABHOST_ENV: env }) },
    // It names programs for the host to start, so it is guarded as code is.
    codeFiles: [...(loaded.codeFiles ?? []), ...(servers ? [resolve(servers)] : [])],
    overrides: { dataDir, workspace, port, mounts: mount, flags: commaList(flag?.join(',')) },
  }
}

export async function connectTo(url: string, command: Command, kind: TokenKind): Promise<Connection> {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new UsageError(`"${url}" is not a URL. Give --url as the host printed it, such as http://127.0.0.1:8642.`)
  }
  if (command.optsWithGlobals<GlobalOptions>().env)
    throw new UsageError('--env is for the host itself. Give it to the one that serves, or call kernel.choose.')
  const { createClient } = await import('../client/index.ts')
  const undici = await import('undici')
  // A call may rightly take hours.
  const dispatcher = new undici.Agent({ headersTimeout: 0 })
  const { token, checkListener } = await findToken(new URL(url), command, kind)
  const patient = async (address: string, request: object): Promise<unknown> => {
    checkListener?.()
    return undici.fetch(address, { ...request, dispatcher })
  }
  return createClient({ url, token, fetch: patient as typeof fetch })
}

/** The data folder's token is sent only to a host of that folder. */
async function findToken(
  { hostname, port }: URL,
  command: Command,
  kind: TokenKind,
): Promise<{ token: string; checkListener?: () => void }> {
  const variable = `LABHOST_${kind.toUpperCase()}_TOKEN`
  const given = process.env[variable]?.trim()
  if (given) return { token: given }
  const { storedToken, tokenFile } = await import('../core/identity/local-tokens.ts')
  const { isServedAt } = await import('../core/http/ports.ts')
  const { dataDir } = await settingsOf(command)
  const stored = ['127.0.0.1', 'localhost', '[::1]'].includes(hostname) && storedToken(dataDir, kind)
  const checkListener = (): void => {
    if (isServedAt(dataDir, Number(port || 80))) return
    throw new Error(`no host of ${dataDir} serves there; to go through a tunnel or a proxy, set ${variable}`)
  }
  if (stored) return { token: stored, checkListener }
  throw new UsageError(
    `--url needs a token. Set ${variable}, or, for a host on this machine, give its --data-dir (tried ${tokenFile(dataDir, kind)}).`,
  )
}
