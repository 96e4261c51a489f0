import { eq, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { getOrSet } from '#lib/maps'
import {
  type Caller,
  type ChildPolicy,
  type Database,
  type Frame,
  type FrameRecord,
  HostError,
  type Method,
} from '#sdk'
import { FrameRequest } from '../../sdk/child-policy.ts'
import { groupsOf } from '../../sdk/method.ts'
import { parseArguments } from '../dispatch/validate.ts'
import { allowlistOf, decisionFor, narrow, rootPolicy } from '../policy/child-policy.ts'
import { frames, sessions } from '../store/tables.ts'

type Place = Pick<Caller, 'session' | 'frameId'>

/** Each session's tree of frames. A child's record lasts, but it can make calls only in the process that opened it. */
export class Frames {
  readonly #db: Database
  readonly #methods: readonly Method[]
  readonly #roots = new WeakMap<Place['session'], Frame>()
  readonly #open = new Map<string, Map<string, Frame>>()

  constructor(db: Database, methods: readonly Method[]) {
    this.#db = db
    this.#methods = methods
  }

  of({ session, frameId }: Place): Frame {
    const frame = frameId === session.id ? this.#root(session) : this.#open.get(session.id)?.get(frameId)
    if (!frame) throw new HostError('denied', `Frame ${frameId} has ended, or is not part of this session.`)
    return frame
  }

  open(parentPlace: Place, request: FrameRequest): Frame {
    const parent = this.of(parentPlace)
    const { name = null, ...narrowing } = parseArguments("A child's policy", FrameRequest, request, 8)
    const policy = narrow(parent.policy, narrowing, this.#methods)
    const frame = this.#frame({ id: newId('frame'), parentId: parent.id, name, depth: parent.depth + 1 }, policy)
    const { session } = parentPlace
    this.#db
      .insert(frames)
      .values({
        id: frame.id,
        session_id: session.id,
        parent_id: parent.id,
        name,
        depth: frame.depth,
        policy,
        created_at: Date.now(),
      })
      .run()
    this.#open.set(session.id, (this.#open.get(session.id) ?? new Map()).set(frame.id, frame))
    return frame
  }

  close({ session, frameId }: Place): void {
    this.#open.get(session.id)?.delete(frameId)
  }

  endSession(id: string): void {
    this.#open.delete(id)
  }

  /** Every frame of a project's sessions, oldest first. */
  inProject(project: string): FrameRecord[] {
    const { id, session_id, parent_id, name, depth, created_at } = frames
    return this.#db
      .select({ id, session_id, parent_id, name, depth, created_at, user: sessions.user })
      .from(frames)
      .innerJoin(sessions, eq(sessions.id, session_id))
      .where(eq(sessions.project, project))
      .orderBy(sql`${frames}.rowid`)
      .all()
  }

  #root(session: Place['session']): Frame {
    const { id, name } = session
    return getOrSet(this.#roots, session, () => this.#frame({ id, parentId: null, name, depth: 0 }, rootPolicy))
  }

  #frame(identity: Pick<Frame, 'id' | 'parentId' | 'name' | 'depth'>, policy: ChildPolicy): Frame {
    return Object.freeze({
      ...identity,
      policy,
      allows: (kind: string, name: string) => allowlistOf(policy, kind)?.includes(name) ?? true,
      can: (group: string) => {
        const members = this.#methods.filter((method) => groupsOf(method).includes(group))
        if (members.length === 0) return policy.mode === 'unrestricted'
        return members.some(({ name }) => decisionFor(policy, name) !== 'deny')
      },
    })
  }
}
