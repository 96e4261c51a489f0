import type { Connection, Finding, FrameRequest, HostEvent, SessionHandle, Settings } from '#sdk'
import { version } from '#sdk/version'
import type { Engine } from '../core/engine.ts'
import type { Server } from '../core/http/server.ts'
import { localOperator } from '../core/identity/team.ts'
import type { TokenRequest, TokenSummary } from '../core/identity/tokens.ts'
import { serveDeletionRequests } from '../core/sessions/deletion-requests.ts'
import type { AuditFilter, AuditRow } from '../core/store/audit-log.ts'
import { connectionOf, handleOf, type Origin, routeHostOf } from './connection.ts'
import { diagnose, preflight } from './diagnose.ts'
import { type PluginSummary, summarisePlugins } from './plugin-summary.ts'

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

const insides = new WeakMap<Host, { engine: Engine; origin: Origin }>()

/** For labhost's own commands, which need more than programs are promised. */
export function engineOf(host: Host): Engine {
  return insideOf(host).engine
}

/** Who the host's own calls come from. */
export function originOf(host: Host): Origin {
  return insideOf(host).origin
}

function insideOf(host: Host): { engine: Engine; origin: Origin } {
  const inside = insides.get(host)
  if (!inside) throw new Error('That host did not come from createHost().')
  return inside
}

export function hostOver(engine: Engine, surface: string): Host {
  const servers: Server[] = []
  let closed: Promise<void> | undefined

  // Each command is a process, and a series of them is still one caller's work.
  const origin = { principal: localOperator, surface, clientId: surface === 'cli' ? surface : engine.processes.self }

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
    listPlugins: () => summarisePlugins(engine.registry, engine.lifecycle),
    audit: (filter) => engine.audit.rows(filter),
    storedEvents: (idOrName) => engine.events.stored(engine.sessions.catalog.find(localOperator, idOrName).id),
    diagnose: () => diagnose(engine),
    preflight: () => preflight(engine),
    async listen(port = engine.settings.port) {
      for (const warning of await preflight(engine)) engine.log(warning)
      const { listen } = await import('../core/http/server.ts')
      const { routesOf } = await import('./routes/index.ts')
      const server = await listen(engine, routesOf(engine), routeHostOf(engine), port)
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
  insides.set(host, { engine, origin })
  void serveDeletionRequests(engine)
  return host
}
