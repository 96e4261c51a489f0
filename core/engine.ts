import { matchesGlob } from '#lib/glob'
import {
  type ChildPolicy,
  type HostAccess,
  HostError,
  type MethodDescription,
  messageOf,
  type Plugin,
  type Session,
  type Settings,
} from '#sdk'
import type { ParsedConfig } from './config/schema.ts'
import { type Launch, resolveSettings } from './config/settings.ts'
import { Dispatcher } from './dispatch/dispatcher.ts'
import { hostIsStopping, Workload } from './dispatch/workload.ts'
import { Network } from './egress/network.ts'
import { localOperator, Team } from './identity/team.ts'
import { Tokens } from './identity/tokens.ts'
import { createLog, type Log } from './log.ts'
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
import { openStore, type Store } from './store/open.ts'

/** The parts of a running host, wired together. Each names the others that it needs, and none imports this. */
export class Engine {
  readonly settings: Settings
  readonly registry: Registry
  readonly store: Store
  readonly log: Log
  readonly workload: Workload
  readonly secrets: SecretBroker
  readonly audit: Audit
  readonly events: Events
  readonly team: Team
  readonly tokens: Tokens
  readonly rules: RuleBook
  readonly network: Network
  readonly frames: Frames
  readonly mounts: Mounts
  readonly processes: Processes
  readonly approvals: Approvals
  readonly lifecycle: Lifecycle
  readonly sessions: Sessions
  readonly notices: WaitingNotices
  readonly #dispatcher: Dispatcher
  readonly #stopping = new AbortController()

  static async start(plugins: readonly Plugin[], config: ParsedConfig, launch: Launch): Promise<Engine> {
    const settings = resolveSettings(config, launch)
    const registry = new Registry(plugins, config.options, settings)
    registry.checkRules(config.rules)
    const store = await openStore(settings, plugins, createLog(settings.log, { write: launch.log }))
    return new Engine(config, launch, settings, registry, store)
  }

  private constructor(config: ParsedConfig, launch: Launch, settings: Settings, registry: Registry, store: Store) {
    this.settings = settings
    this.registry = registry
    this.store = store
    this.secrets = new SecretBroker(settings, (session) => this.#scrub(session))
    this.log = createLog(settings.log, { write: launch.log, mask: (text) => this.secrets.maskAll(text) })
    this.workload = new Workload(this.log)
    this.audit = new Audit(store)
    this.events = new Events(store, this.secrets, this.log)
    this.notices = new WaitingNotices(store)
    this.team = new Team(config.team)
    this.tokens = new Tokens(store, this.team, settings)
    this.rules = new RuleBook(store, this.team, [...config.rules, ...(launch.standingRules ?? [])])
    this.network = new Network(store, settings, registry)
    this.mounts = new Mounts(settings.mounts)
    this.frames = new Frames(
      store,
      [...registry.methods.values()].map(({ method }) => method),
    )
    this.processes = new Processes(store, settings.dataDir, launch.label ?? 'a program using labhost')
    this.approvals = new Approvals(this, settings.limits.approvalSeconds)
    const { log, secrets, network, workload } = this
    const host = this.#access()
    this.lifecycle = new Lifecycle(registry, { db: store, settings, log, secrets, network, workload, host })
    this.#dispatcher = new Dispatcher(this)
    this.sessions = new Sessions(store, settings, this.processes, this.team, {
      admit: () => {
        if (this.workload.isDraining) throw hostIsStopping()
      },
      recover: (session) => this.#recover(session),
      ownFiles: (session) =>
        registry.plugins.flatMap(({ declaration }) => declaration.ownFiles?.({ db: store, session }) ?? []),
      notify: host.notify,
      end: async (session) => {
        const reason = new HostError('not_found', `Session ${session.id} was deleted during the call.`)
        await this.#dispatcher.abort(reason, session.id)
        await this.lifecycle.endSession(session)
        for (const part of [this.frames, this.mounts, this.rules, this.secrets]) part.endSession(session.id)
      },
    })

    store.room.promptly(() => this.sessions.recoverAbandoned(this.log))
    this.processes.forgetDead()
  }

  /** Aborts when the host cancels its work, which is after any drain. */
  get stopping(): AbortSignal {
    return this.#stopping.signal
  }

  readonly dispatch: Dispatcher['dispatch'] = (...request) => this.#dispatcher.dispatch(...request)

  methods(policy: ChildPolicy = rootPolicy): MethodDescription[] {
    return this.registry
      .enabledMethods()
      .filter(({ method }) => decisionFor(policy, method.name) !== 'deny')
      .map(describeMethod)
  }

  async close(): Promise<void> {
    this.#stopping.abort()
    await this.#dispatcher.abort(hostIsStopping())
    await this.lifecycle.close()
    await this.network.close()
    // Sessions whose last rows found no room stay held, so that the next host recovers them.
    if (this.store.room.flush()) this.store.room.promptly(() => this.sessions.releaseAll())
    this.processes.close()
    this.store.close()
  }

  #recover(session: Session): void {
    const fields = { level: 'info', event: 'session_recovered', session: session.id } as const
    this.log(`Recovering ${session.id}, whose host died.`, fields)
    for (const { id, declaration } of this.registry.plugins) {
      try {
        declaration.recover?.({ db: this.store, session })
      } catch (error) {
        this.log(`Plugin "${id}" could not recover ${session.id}: ${messageOf(error)}`, { level: 'error' })
      }
    }
  }

  #scrub(session: Session): void {
    const mask = <Value>(value: Value): Value => this.secrets.mask(session, value)
    const scrubAll = (): void => {
      maskStored(
        this.store,
        session,
        this.registry.plugins.flatMap(({ declaration }) => declaration.masks ?? []),
        mask,
      )
      const { store: db, settings, secrets } = this
      for (const { declaration, options } of this.registry.plugins)
        declaration.scrub?.({ db, session, settings, options, secrets, mask })
    }
    this.store.transaction(scrubAll)
    // The write-ahead log still holds the pages as they were.
    this.store.$client.pragma('wal_checkpoint(TRUNCATE)')
  }

  #access(): HostAccess {
    return {
      dispatch: this.dispatch,
      methods: (caller) => this.methods(this.frames.of(caller).policy),
      openFrame: (parent, request) => this.frames.open(parent, request),
      frame: (place) => this.frames.of(place),
      closeFrame: (place) => this.frames.close(place),
      frames: (project) => this.frames.inProject(project),
      sessions: () => this.sessions.list(localOperator),
      notify: (sessionId, notice) => {
        this.notices.add(sessionId, notice)
        this.events.emit(sessionId, 'notice', notice)
      },
      deliverNotices: (caller) => this.notices.deliver(caller),
      pendingApprovals: ({ id }) => this.approvals.pending(({ session_id }) => session_id === id),
      reserveSession: (project) => this.sessions.reserve(project),
      emit: (session, type, data) => this.events.emit(session.id, type, data),
      mounts: (session) => this.mounts.of(session),
      grantMount: (session, mount) => this.mounts.grant(session, mount),
      deniedTargets: (session, method) =>
        this.rules
          .inScope(session)
          .flatMap((rule) => (rule.decision === 'deny' && matchesGlob(rule.method, method) ? rule.target : [])),
      withService: async (service, work) => {
        const provider = this.registry.services.get(service.id)
        if (!provider) throw new HostError('unavailable', `No plugin provides the service "${service.id}".`)
        return this.lifecycle.use(provider, work as (value: unknown) => ReturnType<typeof work>)
      },
      plugins: () => this.registry.plugins.map(({ declaration }) => declaration),
    }
  }
}
