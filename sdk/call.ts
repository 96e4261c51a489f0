import type { ChildPolicy } from './child-policy.ts'
import type { Egress } from './egress.ts'
import type { Rule } from './rule.ts'
import type { Mount, Settings } from './settings.ts'
import type { Track } from './tape.ts'

export const taskModes = ['analysis_run', 'reusable_pipeline', 'codebase_change'] as const
export type TaskMode = (typeof taskModes)[number]

/** A conversation: the root of a tree of frames. Its id is also its root frame's. */
export interface Session {
  readonly id: string
  readonly name: string | null
  readonly project: string
  readonly user: string
  readonly mode: TaskMode
  /** The real path of the folder that cells run in. For a remote session it is an empty one: see `workspaceOf`. */
  readonly workspace: string
  /** A folder of the host's own, for plugins' files. It is deleted with the session. */
  readonly storageDir: string
  /** Set if its kernel and its files are on another machine. */
  readonly remote?: Remote
}

export interface Remote {
  target: string
  /** The workspace that the user named there. */
  folder?: string
  resources: Record<string, string | number>
  /** Real paths there. They are known once it has first been opened. */
  paths?: { workspace: string; root: string; mounts: Mount[] }
}

/** The workspace as the session's cells see it. */
export function workspaceOf({ remote, workspace }: Pick<Session, 'remote' | 'workspace'>): string {
  return remote?.paths?.workspace ?? workspace
}

/** A node in a session's tree of agents. The root is the session itself, and nothing narrows it. */
export interface Frame {
  readonly id: string
  readonly parentId: string | null
  readonly name: string | null
  readonly depth: number
  readonly policy: ChildPolicy
  /** Whether the frame's allowlist for this kind of resource permits the name. */
  allows(kind: string, name: string): boolean
  /** Whether any method of this group is left to the frame. */
  can(group: string): boolean
}

/** A frame as it is stored. */
export interface FrameRecord {
  id: string
  session_id: string
  parent_id: string | null
  name: string | null
  depth: number
  user: string
  created_at: number
}

/** Who holds a token. With no team, everyone is the user `local`, an administrator. */
export interface Principal {
  readonly user: string
  readonly role: 'administrator' | 'member'
  /** An agent runs work. Only an operator, who is a person, answers approvals and changes rules. */
  readonly kind: 'agent' | 'operator'
  readonly tokenId?: string
}

/** Something that a caller must hear even if its code prints nothing. */
export interface Notice {
  kind: string
  message: string
}

/** The settings that a caller brings, as one does from another process. They take the place of this host's. */
export interface Terms extends Pick<Settings, 'attended' | 'unattendedApproval' | 'sandbox' | 'ownCode' | 'egress'> {
  /** Those of its config. The denials in this host's still hold. */
  readonly rules: readonly Rule[]
}

/** An attached client that takes a session's messages as they come. They are not stored. */
export interface Listener {
  readonly clientId: string
  /** The message must be JSON, and masked. */
  send(message: object): void
  readonly left: AbortSignal
}

/** Who is calling, and from where. A surface builds one and hands it to the dispatcher. */
export interface Caller {
  readonly session: Session
  readonly frameId: string
  /** `cell`, `http`, `cli`, `api`, or a plugin's own name for its surface. */
  readonly surface: string
  /** Default: the session's user, as an agent. */
  readonly principal?: Principal
  /** Tells apart the programs that one user has on one surface. */
  readonly clientId?: string
  readonly terms?: Partial<Terms>
  /** A plugin is driving the frame, so the frame's own policy does not bind this call. Rules still do. */
  readonly asHost?: boolean
  /** An operator is only looking, perhaps at a session that this process does not hold. */
  readonly isViewing?: boolean
  /** The cell that makes the call. A call from anywhere else is an action of its own. */
  readonly actionId?: string
  /** The generation of the kernel that makes the call. */
  readonly generation?: number
  /** The surface's own handle on the connection. Only that surface can interpret it. */
  readonly via?: object
  /** That of the taped call which makes this one. */
  readonly track?: Track
  readonly signal?: AbortSignal
  readonly onNotice?: (notice: Notice) => void
  /** The call has begun to wait for a person. The returned function runs when that wait ends. */
  readonly onWait?: (approvalId: string) => () => void
}

/** What a handler is given beside its input. */
export interface Call {
  /** Also the `step_id` of the call's activity events. */
  readonly id: string
  readonly caller: Caller
  readonly session: Session
  readonly principal: Principal
  readonly frame: Frame
  readonly frameId: string
  readonly actionId: string
  /** Aborts at the deadline, and when the caller cancels. Pass it to whatever waits. */
  readonly signal: AbortSignal
  /** The operator's, and those that the session has been granted. */
  readonly mounts: readonly Mount[]
  /** The only way out to the network. */
  readonly egress: Egress
  /** Set while the call is being taped. */
  readonly track?: Track
  /** Calls another method as the same caller, through the dispatcher. Throws `HostError`. */
  invoke(method: string, input?: object): Promise<unknown>
  /** Stores an event on the session. */
  emit(type: string, data: object): void
  notice(kind: string, message: string): void
  /** Whether a rule denies this method a target, by any of its names. For work that goes beyond the call's own. */
  isDenied(target: string, ...aliases: string[]): boolean
  /** The same for another method, where this call would be a way round its rules. */
  isDeniedTo(method: string, target: string, ...aliases: string[]): boolean
  /** Adds to the call's audit row. Keep it small, and mask it first. */
  attest(detail: object): void
  /** For work that goes on after the call returns: its activity step stays open until you end it. */
  holdStep(): (status: 'done' | 'error', output: object, summary: string) => void
}
