import { isLocal } from '#lib/file-system'
import type { FrameRequest } from '../sdk/child-policy.ts'
import { ConfigError, messageOf } from '../sdk/errors.ts'
import type { Finding } from '../sdk/plugin.ts'
import type { Settings } from '../sdk/settings.ts'
import { version } from '../sdk/version.ts'
import { type Connection, connectionOf, handleOf, type SessionHandle } from './connection.ts'
import type { Engine } from './engine.ts'
import type { Server } from './http/server.ts'
import type { Surface } from './http/surface.ts'
import { localOperator } from './identity/team.ts'
import type { TokenRequest, TokenSummary } from './identity/tokens.ts'
import { serveDeletionRequests } from './sessions/deletion-requests.ts'
import type { HostEvent } from './sessions/events.ts'
import type { AuditFilter, AuditRow } from './store/audit-log.ts'

export interface PluginSummary {
  id: string
  summary: string
  active: boolean
  methods: string[]
  contributions: { point: string; id: string; flag: string | null; enabled: boolean }[]
}

export interface Host extends Connection {
  readonly settings: Settings
  /** A handle whose calls come from a new child of the given one, narrowed by the request. */
  narrow(parent: SessionHandle, request: FrameRequest): SessionHandle
  /** The token is shown this once, and only its digest is kept. */
  createToken(request: TokenRequest): { id: string; token: string }
  listTokens(): TokenSummary[]
  revokeToken(id: string): void
  listPlugins(): PluginSummary[]
  audit(filter?: AuditFilter): Iterable<AuditRow>
  /** The events that a session has stored so far. */
  storedEvents(idOrName: string): Iterable<HostEvent>
  diagnose(): Promise<Finding[]>
  /** Throws if the host is not fit to take work, and returns what its operator should be warned of. */
  preflight(): Promise<string[]>
  /** Serves the HTTP API on 127.0.0.1, until the host closes. Port 0 picks a free one. */
  listen(port?: number): Promise<Omit<Server, 'close'>>
  /** Refuses new work, and waits up to `limits.drainSeconds` for the work under way. Close the host after it. */
  drain(): Promise<void>
  /** Cancels running calls, disposes the plugins and releases the sessions. */
  close(): Promise<void>
}

const engines = new WeakMap<Host, Engine>()

/** For labhost's own commands, which need more than programs are promised. */
export function engineOf(host: Host): Engine {
  const engine = engines.get(host)
  if (!engine) throw new Error('That host did not come from createHost().')
  return engine
}

export function hostOver(engine: Engine, surface: string, surfaces: readonly Surface[]): Host {
  const servers: Server[] = []
  let closed: Promise<void> | undefined

  const origin = { principal: localOperator, surface }

  const host: Host = {
    ...connectionOf(engine, origin),
    settings: engine.settings,
    narrow({ id, frameId = id }, request) {
      const session = engine.sessions.claim(localOperator, id)
      return handleOf(engine, { ...origin, session, frameId: engine.frames.open({ session, frameId }, request).id })
    },
    createToken: (request) => engine.tokens.create(request),
    listTokens: () => engine.tokens.list(),
    revokeToken: (id) => engine.store.room.urgently(() => engine.tokens.revoke(id)),
    listPlugins: () => summarisePlugins(engine),
    audit: (filter) => engine.audit.rows(filter),
    storedEvents: (idOrName) => engine.events.stored(engine.sessions.find(localOperator, idOrName).id),
    diagnose: () => diagnose(engine),
    preflight: () => preflight(engine),
    async listen(port = engine.settings.port) {
      for (const warning of await preflight(engine)) engine.log(warning)
      const { listen } = await import('./http/server.ts')
      const server = await listen(engine, port, surfaces)
      servers.push(server)
      if (engine.settings.serving) engine.lifecycle.activateEager()
      const { url } = server
      engine.log(`Version ${version} is serving at ${url}.`, { level: 'info', event: 'started', version, url })
      return server
    },
    drain() {
      engine.log('Stopping.', { level: 'info', event: 'stopping' })
      return engine.workload.drain(engine.settings.limits.drainSeconds)
    },
    close() {
      closed ??= engine.close().finally(async () => {
        await Promise.all(servers.map((server) => server.close()))
        if (servers.length > 0) engine.log('Stopped.', { level: 'info', event: 'stopped' })
      })
      return closed
    },
  }
  engines.set(host, engine)
  void serveDeletionRequests(engine)
  return host
}

export function summarisePlugins({ registry, lifecycle }: Engine): PluginSummary[] {
  return registry.plugins.map((plugin) => ({
    id: plugin.id,
    summary: plugin.declaration.summary ?? '',
    active: lifecycle.isActive(plugin),
    methods: Object.values(plugin.methods)
      .filter((method) => registry.isOn(method))
      .map(({ name }) => name),
    contributions: (plugin.declaration.contributes ?? []).map(({ point, id, flag }) => ({
      point,
      id,
      flag: flag ?? null,
      enabled: registry.isOn({ flag }),
    })),
  }))
}

async function preflight(engine: Engine): Promise<string[]> {
  const findings = await askPlugins(engine, 'preflight')
  const problem = findings.find(({ status }) => status === 'problem')
  if (problem) throw new ConfigError(problem.message)
  return findings.filter(({ status }) => status === 'warning').map(({ message }) => message)
}

async function diagnose(engine: Engine): Promise<Finding[]> {
  return [diagnoseStore(engine), ...(await askPlugins(engine, 'preflight')), ...(await askPlugins(engine, 'diagnose'))]
}

function diagnoseStore({ settings: { dataDir }, store }: Engine): Finding {
  const integrity = store.$client.pragma('quick_check(1)', { simple: true })
  const problem = integrity === 'ok' ? store.trouble()?.message : `The store is damaged: ${integrity}`
  if (problem) return { status: 'problem', subject: 'store', message: `${dataDir}: ${problem}` }
  const shared = ', which other machines may share, so one at a time can use it. A local disk is faster.'
  return { status: 'ok', subject: 'store', message: isLocal(dataDir) ? dataDir : dataDir + shared }
}

async function askPlugins({ registry, settings }: Engine, check: 'preflight' | 'diagnose'): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const { id, declaration, options } of registry.plugins) {
    try {
      findings.push(...((await declaration[check]?.({ options, settings })) ?? []))
    } catch (error) {
      findings.push({ status: 'problem', subject: id, message: messageOf(error) })
    }
  }
  return findings
}
