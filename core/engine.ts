import { type HostAccess, HostError, messageOf, type Plugin, type Session } from '#sdk'
import type { ParsedConfig } from './config/schema.ts'
import { type Launch, resolveSettings } from './config/settings.ts'
import { Dispatcher } from './dispatch/dispatcher.ts'
import { hostIsStopping, Workload } from './dispatch/workload.ts'
import { Network } from './egress/network.ts'
import { Guests } from './guests/guests.ts'
import { Router } from './guests/router.ts'
import { localOperator, Team } from './identity/team.ts'
import { Tokens } from './identity/tokens.ts'
import { createLog } from './log.ts'
import { Lifecycle } from './plugins/lifecycle.ts'
import { describeMethod, Registry } from './plugins/registry.ts'
import { Approvals } from './policy/approvals.ts'
import { decisionFor, rootPolicy } from './policy/child-policy.ts'
import { RuleBook } from './policy/rule-book.ts'
import { SecretBroker } from './policy/secrets.ts'
import { Events } from './sessions/events.ts'
import { Frames } from './sessions/frames.ts'
import { Mounts } from './sessions/mounts.ts'
import { WaitingNotices } from './sessions/notices.ts'
import { Processes } from './sessions/processes.ts'
import { Sessions } from './sessions/sessions.ts'
import { Audit } from './store/audit-log.ts'
import { maskStored } from './store/mask-stored.ts'
import { openStore } from './store/open.ts'

export type Engine = Awaited<ReturnType<typeof startEngine>>

/** Wires together the parts of a running host. Each names the others that it needs, and none imports this. */
export async function startEngine(plugins: readonly Plugin[], config: ParsedConfig, launch: Launch) {
  const settings = resolveSettings(config, launch)
  const registry = new Registry(plugins, config.options, settings)
  registry.checkRules(config.rules)
  const store = await openStore(settings, plugins, createLog(settings.log, { write: launch.log }))

  const stop = new AbortController()
  const secrets = new SecretBroker(settings, scrub)
  const log = createLog(settings.log, { write: launch.log, mask: (text) => secrets.maskAll(text) })
  const workload = new Workload(log)
  const audit = new Audit(store, log)
  const events = new Events(store, secrets, log)
  const notices = new WaitingNotices(store)
  const team = new Team(config.team)
  const tokens = new Tokens(store, team, settings)
  const rules = new RuleBook(store, team, [...config.rules, ...(launch.standingRules ?? [])])
  const network = new Network(store, settings, registry)
  const mounts = new Mounts(settings.mounts)
  const declaredMethods = [...registry.methods.values()].map(({ method }) => method)
  const frames = new Frames(store, declaredMethods)
  const processes = new Processes(store, settings.dataDir, launch.label ?? 'a program using labhost', rules.configured)
  const approvals = new Approvals({ store, events, processes, rules, team }, settings.limits.approvalSeconds)

  const dispatch: Dispatcher['dispatch'] = (...request) => dispatcher.dispatch(...request)
  const methods = (policy = rootPolicy): ReturnType<HostAccess['methods']> =>
    registry
      .enabledMethods()
      .filter(({ method }) => decisionFor(policy, method.name) !== 'deny')
      .map(describeMethod)
  const host: HostAccess = {
    dispatch,
    methods: (caller) => methods(frames.of(caller).policy),
    openFrame: (parent, request) => frames.open(parent, request),
    frame: (place) => frames.of(place),
    closeFrame: (place) => frames.close(place),
    frames: (project) => frames.inProject(project),
    sessions: () => sessions.catalog.list(localOperator),
    notify(sessionId, notice) {
      notices.add(sessionId, notice)
      events.emit(sessionId, 'notice', notice)
    },
    deliverNotices: (caller) => notices.deliver(caller),
    listeners: ({ id }) => sessions.listeners(id),
    pendingApprovals: ({ id }) => approvals.pending(({ session_id }) => session_id === id),
    reserveSession: (project) => sessions.reserve(project),
    emit: (session, type, data) => events.emit(session.id, type, data),
    mounts: (session) => mounts.of(session),
    grantMount: (session, mount) => mounts.grant(session, mount),
    setRemotePaths: (session, paths) => sessions.setRemotePaths(session, paths),
    deniedTargets: (session, method) => rules.deniedTargets(session, method),
    async withService(service, work) {
      const provider = registry.services.get(service.id)
      const use = work as (value: unknown) => ReturnType<typeof work>
      if (provider) return lifecycle.use(provider, use)
      if (service.optional) return use(null)
      throw new HostError('unavailable', `No plugin provides the service "${service.id}".`)
    },
    plugins: () => plugins,
  }
  const lifecycle = new Lifecycle(registry, { db: store, settings, log, secrets, network, workload, host })

  const stored = { store, audit, events, notices, tokens, rules, frames, processes, approvals }
  const parts = { ...stored, settings, registry, log, workload, secrets, team, network, mounts, lifecycle }
  /** Aborts when the host cancels its work, which is after any drain. */
  const stopping: AbortSignal = stop.signal
  const running = { ...parts, dispatch, stopping }
  const dispatcher: Dispatcher = new Dispatcher(running)
  const sessions: Sessions = new Sessions(store, settings, processes, team, {
    admit() {
      if (workload.isDraining) throw hostIsStopping()
    },
    recover,
    ownFiles: (session) => plugins.flatMap((plugin) => plugin.ownFiles?.({ db: store, session }) ?? []),
    notify: host.notify,
    async end(session) {
      await dispatcher.abort(
        new HostError('not_found', `Session ${session.id} was deleted during the call.`),
        session.id,
      )
      await lifecycle.endSession(session)
      for (const part of [frames, mounts, rules, secrets]) part.endSession(session.id)
    },
  })

  const guests = new Guests({ ...running, sessions })
  const router = new Router({ ...running, sessions })

  function recover(session: Session): void {
    log(`Recovering ${session.id}, whose host died.`, {
      level: 'info',
      event: 'session_recovered',
      session: session.id,
    })
    for (const plugin of plugins) {
      try {
        plugin.recover?.({ db: store, session })
      } catch (error) {
        log(`Plugin "${plugin.id}" could not recover ${session.id}: ${messageOf(error)}`, { level: 'error' })
      }
    }
  }

  function scrub(session: Session): void {
    const mask = <Value>(value: Value): Value => secrets.mask(session, value)
    const masks = plugins.flatMap((plugin) => plugin.masks ?? [])
    audit.writeBatch()
    store.transaction(() => {
      maskStored(store, session, masks, mask)
      for (const { declaration, options } of registry.plugins)
        declaration.scrub?.({ db: store, session, settings, options, secrets, mask })
    })
    // The write-ahead log still holds the pages as they were.
    store.$client.pragma('wal_checkpoint(TRUNCATE)')
  }

  async function close(): Promise<void> {
    stop.abort()
    guests.stopAdmitting()
    router.close()
    await dispatcher.abort(hostIsStopping())
    await lifecycle.close()
    await network.close()
    audit.writeBatch()
    // Sessions whose last rows found no room stay held, so that the next host recovers them.
    if (store.room.flush()) store.room.promptly(() => sessions.releaseAll())
    guests.close()
    processes.close()
    store.close()
  }

  store.room.promptly(() => sessions.recoverAbandoned(log))
  processes.forgetDead()
  return { ...running, sessions, guests, router, methods, close }
}
