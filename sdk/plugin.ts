import type { BetterSQLite3Database } from 'drizzle-orm/better-sqlite3'
import type { z } from 'zod'
import type { Approval } from './approval.ts'
import type { Caller, Frame, FrameRecord, Listener, Notice, Remote, Session } from './call.ts'
import type { FrameRequest } from './child-policy.ts'
import type { Egress } from './egress.ts'
import type { Outcome } from './errors.ts'
import type { MaskedColumns } from './masked-columns.ts'
import type { Guarded, Handler, Method, MethodDescription } from './method.ts'
import type { Contribution, ExtensionPoint, Need, Resolved, Service } from './refs.ts'
import type { SessionSummary } from './session.ts'
import type { LogLevel, Mount, Settings } from './settings.ts'

export const apiVersion = 1

/** The store. A commit is synced before it returns, and fails on a full disk, unless it is made through these. */
export type Database = BetterSQLite3Database & {
  readonly commits: {
    /** For a change that callers learn of only from a call's reply or an event. It is synced before the next of those. */
    beforeReply<Result>(write: () => Result): Result
  }
  readonly room: {
    /** For what stops work or frees space. On a full disk it draws on the reserve. */
    urgently<Result>(write: () => Result): Result
    /** Stores now, or else in order once there is room. It returns false if the write has to wait. */
    eventually(write: () => unknown): boolean
  }
}

type Awaitable<Value> = Value | Promise<Value>
type Table<Value> = Record<string, Value>
type None = Record<never, never>

/**
 * A SQL script, or a function that moves files in the data folder. The function runs while nothing else has the
 * store open. It must sync what it does, and be able to go on after a kill or a full disk.
 */
export type Migration = string | ((dataDir: string) => void)

/** One line of `labhost doctor`. */
export interface Finding {
  status: 'ok' | 'warning' | 'problem'
  subject: string
  message: string
}

/** A session that is not open yet, for work that should be done before it is. */
export interface Reservation {
  /** Its id, project and folders are final. The rest is known only when it opens. */
  readonly session: Session
  readonly opened: Promise<void>
  /** Removes its folders, unless it has opened. */
  cancel(): void
}

/** For plugins that are surfaces themselves, as the kernel is. */
export interface HostAccess {
  dispatch(caller: Caller, method: string, input: unknown): Promise<Outcome>
  /** The methods that this caller may use. */
  methods(caller: Caller): MethodDescription[]
  /** Opens a child of the caller's frame, which can never exceed it. Calls with its `frameId` are bound by it. */
  openFrame(parent: Pick<Caller, 'session' | 'frameId'>, request: FrameRequest): Frame
  frame(place: Pick<Caller, 'session' | 'frameId'>): Frame
  /** Refuses every later call from a child frame. Its record stays. */
  closeFrame(place: Pick<Caller, 'session' | 'frameId'>): void
  /** The frames of every user's sessions in a project, oldest first. */
  frames(project: string): FrameRecord[]
  /** Every user's sessions, in every project, newest first. */
  sessions(): SessionSummary[]
  /** Tells a session something in its next cell and its next direct call, whichever process holds it. */
  notify(sessionId: string, notice: Notice): void
  /** Gives `caller.onNotice` what `notify` has left for it. Each call that succeeds does so too. */
  deliverNotices(caller: Caller): void
  /** The clients, of any process, that are listening to a session which this one holds. */
  listeners(session: Session): Listener[]
  pendingApprovals(session: Session): Approval[]
  /** The session that this process will open next in a project, by default the one that callers get unasked. */
  reserveSession(project?: string): Reservation
  /** The operator's mounts, and those that the session has been granted. */
  mounts(session: Session): readonly Mount[]
  /** Opens a real path to a session's cells and file methods. Use it only in a method that asks first. */
  grantMount(session: Session, mount: Mount): void
  /** Records where a remote session's folders have turned out to be. */
  setRemotePaths(session: Session, paths: NonNullable<Remote['paths']>): void
  /** The targets, as globs, that the rules now deny a method in a session. */
  deniedTargets(session: Session, method: string): string[]
  /**
   * Uses a service that is not among `needs`, such as one that is seldom wanted. Its plugin is active meanwhile.
   * An `optional` one is `null` if nothing provides it. One whose plugin cannot start fails the work.
   */
  withService<Value, Result>(service: Service<Value>, work: (value: Value) => Promise<Result>): Promise<Result>
  /** What the loaded plugins declare. */
  plugins(): readonly Plugin[]
  /** Stores an event on a session, outside any call. */
  emit(session: Session, type: string, data: object): void
}

/** The values that must never be stored or shown. */
export interface Secrets {
  /** The value behind a `secret://NAME` from the config. Other text is its own value. Either is masked from now on. */
  resolve(text: string): string
  /** The names that the operator has granted to the session's project. */
  grantedTo(session: Session): string[]
  /** Masks a value in all that the session stores, and has stored. False if it is too short to mask. */
  learn(session: Session, value: string): boolean
  /** A copy in which every known value is masked, at any depth. */
  mask<Value>(session: Session, value: Value): Value
  /** False if `mask` would change nothing, so that a costly search can be skipped. */
  knowsAny(session: Session): boolean
  /** For text that comes in pieces. `rest` may be the start of a secret, so put it before the next piece. */
  maskPiece(session: Session, text: string): { masked: string; rest: string }
}

/** Where a plugin connects to. */
export interface Reach {
  /** Public domains. With their subdomains, they join the allowlist. */
  domains?: readonly string[]
  /** URLs that the operator configured. This plugin may reach their origins even at a private address. */
  origins?: readonly string[]
}

export interface PluginContext<Options = unknown, Needs extends Table<Need> = Table<Need>> {
  readonly options: Options
  readonly needs: { readonly [Key in keyof Needs]: Resolved<Needs[Key]> }
  readonly settings: Settings
  /** The store, with this plugin's migrations applied. Touch only your own tables. */
  readonly db: Database
  readonly host: HostAccess
  readonly secrets: Secrets
  /** For connections that outlive a call. Within one, use `call.egress`. */
  readonly egress: Egress
  /** Tells the operator, on stderr. The default level is `warn`. */
  log(message: string, level?: LogLevel): void
  /** Per-session state that outlives an idle spell, but not the session or a restart. */
  sessionMemory<State>(key: string, create: () => State): (session: Session) => State
  /** Stops the plugin from being disposed as idle, until the returned function is called. */
  keepAlive(): () => void
  /** As `keepAlive`, for work that goes on after its call has returned. A host that drains waits for it. */
  beginWork(): () => void
  /** Runs when the plugin is disposed, newest first. Register it as you acquire the resource. */
  onDispose(cleanUp: () => Awaitable<void>): void
  /** Runs, while the plugin is active, before a session is deleted. */
  onSessionEnd(cleanUp: (session: Session) => Awaitable<void>): void
}

/** What `activate` returns: a handler for each method and a value for each service, by key. */
export type Implementation<Methods extends Table<Method>, Provides extends Table<Service> = None> = {
  [Key in keyof Methods]: Handler<Methods[Key]> | Guarded<Methods[Key]>
} & { [Key in keyof Provides]: Resolved<Provides[Key]> }

export interface Plugin<
  Id extends string = string,
  Options extends z.ZodType = z.ZodType,
  Methods extends Table<Method> = None,
  Needs extends Table<Need> = None,
  Provides extends Table<Service> = None,
  Section extends string = string,
> {
  /** Lower case, with dashes. It keys the plugin's options and its migrations. */
  id: Id
  apiVersion: typeof apiVersion
  summary?: string
  /** The schema of `options.<id>` in the config. */
  options?: Options
  /** Its options stand among another plugin's, whose id this is. */
  optionsUnder?: Section
  /** Environment variables that override options, as `{ option: 'VARIABLE' }`. */
  env?: Table<string>
  methods?: Methods
  needs?: Needs
  provides?: Provides
  contributes?: readonly Contribution[]
  /** Applied once each, in order, and the scripts before the functions. Only ever append. */
  migrations?: readonly Migration[]
  /** The columns of its tables that hold free text. */
  masks?: readonly MaskedColumns[]
  /** A Python module whose `install(host)` runs in every kernel at its start. */
  python?: URL
  /** Under `serve` it is activated at the start, and not by its first call. */
  eager?: boolean
  /** Acquires resources and returns the handlers. It runs at the first call, and again after an idle spell. */
  activate?(
    context: PluginContext<z.output<Options>, Needs>,
  ): Awaitable<Implementation<NoInfer<Methods>, NoInfer<Provides>>>
  /** Flags that it reads from `settings`, beside those of its methods and contributions. */
  flags?(): readonly string[]
  /** Says where the plugin connects to. It runs without activation, and sees the contributions that are on. */
  network?(context: {
    options: z.output<Options>
    settings: Settings
    contributions<Value>(point: ExtensionPoint<Value>): readonly Contribution<Value>[]
  }): Reach
  /** Rewrites what it has stored beyond its `masks`, such as files, when the host learns a secret. It runs without activation. */
  scrub?(context: {
    db: Database
    session: Session
    settings: Settings
    options: z.output<Options>
    secrets: Secrets
    mask<Value>(value: Value): Value
  }): void
  /** Settles the work of a session whose host process died. It runs without activation. */
  recover?(context: { db: Database; session: Session }): void
  /** Whether to activate it before this session is deleted, so that its `onSessionEnd` runs. */
  cleansUp?(session: Session): boolean
  /** Says why `labhost gc` must keep a session that is past its time, if it must. It runs without activation. */
  retain?(context: { db: Database; session: Session }): string | undefined
  /** The files that still hold what the session wrote, which it takes along when it leaves a shared workspace. */
  ownFiles?(context: { db: Database; session: Session }): string[]
  /** Reports on what the plugin depends on, for `labhost doctor`. It runs without activation. */
  diagnose?(context: { options: z.output<Options>; settings: Settings }): Awaitable<Finding[]>
  /** The quick checks made before a host serves, and by `doctor`. A problem stops the start. */
  preflight?(context: { options: z.output<Options>; settings: Settings }): Awaitable<Finding[]>
}

/**
 * Declares a plugin. The declaration is inert: only `activate` touches resources.
 *
 * @example
 * export default definePlugin({
 *   id: 'dna',
 *   apiVersion: 1,
 *   methods: { gc },
 *   activate: () => ({ gc: ({ sequence }) => ({ fraction: gcFraction(sequence) }) }),
 * })
 */
export function definePlugin<
  const Id extends string,
  Options extends z.ZodType = z.ZodType<None, None>,
  Methods extends Table<Method> = None,
  Needs extends Table<Need> = None,
  Provides extends Table<Service> = None,
  const Section extends string = Id,
>(
  plugin: Plugin<Id, Options, Methods, Needs, Provides, Section>,
): Plugin<Id, Options, None, None, None, NoInfer<Section>> {
  return plugin as Plugin<Id, Options, None, None, None, Section>
}
