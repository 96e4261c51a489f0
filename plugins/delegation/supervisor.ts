import { clip } from '#lib/wording'
import { type Call, type Frame, HostError, messageOf, type Session } from '#sdk'
import { Agent, type Ending } from './agent/agent.ts'
import { Loop } from './agent/loop.ts'
import type { Brief } from './brief.ts'
import { KernelLimit } from './kernel-limit.ts'
import type { Report } from './methods.ts'
import { type Context, runtimeOf } from './needs.ts'
import { countChildren, updateChild } from './records.ts'
import { submissionOf, submitted, verdictOn } from './reports.ts'
import { children } from './tables.ts'

const requestChars = 200
const parentEnded = 'Its parent ended.'

/** Starts agents, and sees that each one's end takes its descendants and its kernel with it. */
export class Supervisor {
  readonly #context: Context
  readonly #kernelLimit: KernelLimit
  /** By frame. Each promise resolves once nothing of its agent is left. */
  readonly #live = new Map<string, { agent: Agent; ended: Promise<unknown> }>()

  constructor(context: Context) {
    this.#context = context
    this.#kernelLimit = new KernelLimit(context.options.kernelsPerDepth)
  }

  /** Those of these agents that have not ended. */
  find(ids: string[]): Agent[] {
    return ids.flatMap((id) => this.#live.get(id)?.agent ?? [])
  }

  withDescendants(agents: Agent[]): Agent[] {
    return agents.flatMap((agent) => [agent, ...this.withDescendants(this.#childrenOf(agent.frame))])
  }

  async ended(agents: Agent[]): Promise<void> {
    await Promise.all(agents.map(({ frame }) => this.#live.get(frame.id)?.ended))
  }

  async stop(agents: Agent[], why: string): Promise<void> {
    for (const agent of agents) agent.stop(why)
    await this.ended(agents)
  }

  /** Stops a session's agents, or with no session all of them. */
  stopAll(why: string, session?: Session): Promise<void> {
    const agents = [...this.#live.values()].map(({ agent }) => agent)
    return this.stop(session ? agents.filter((agent) => agent.session.id === session.id) : agents, why)
  }

  /** Starts all of them or none. */
  startChildren(briefs: Brief[], call: Call): Agent[] {
    const { db, options, secrets } = this.#context
    if (countChildren(db, call.session) + briefs.length > options.maxChildrenPerSession) {
      throw new HostError(
        'too_large',
        `A session may start at most ${options.maxChildrenPerSession} child agents. Open a new session.`,
      )
    }
    const agents = this.#openFrames(briefs, call)
    for (const agent of agents) {
      db.insert(children)
        .values({
          frame_id: agent.frame.id,
          session_id: call.session.id,
          parent_id: call.frameId,
          name: agent.frame.name,
          request: clip(secrets.mask(call.session, agent.brief.request), requestChars),
          status: 'queued',
          steps: 0,
          unread_messages: 0,
        })
        .run()
      this.#track(agent, this.#runChild(agent)).catch((error) =>
        this.#context.log(`Could not end the child agent ${agent.frame.id}: ${messageOf(error)}`),
      )
    }
    return agents
  }

  /** An agent that works in the session's own frame and kernel, which outlast it. */
  startRoot(brief: Brief, call: Call): { agent: Agent; report: Promise<Report> } {
    if (this.#live.has(call.frameId))
      throw new HostError('conflict', 'An agent is already at work in this session. Wait for it, or open another.')
    const agent = new Agent(call, call.frame, brief)
    return { agent, report: this.#track(agent, this.#runRoot(agent)) }
  }

  #openFrames(briefs: Brief[], call: Call): Agent[] {
    const { host } = this.#context
    const agents: Agent[] = []
    try {
      for (const brief of briefs) agents.push(new Agent(call, host.openFrame(call, brief.frame), brief))
      return agents
    } catch (error) {
      for (const { caller } of agents) host.closeFrame(caller)
      throw error
    }
  }

  #track<Result>(agent: Agent, life: Promise<Result>): Promise<Result> {
    const release = this.#context.keepAlive()
    const result = life.finally(() => {
      this.#live.delete(agent.frame.id)
      release()
    })
    this.#live.set(agent.frame.id, { agent, ended: result.catch(() => {}) })
    return result
  }

  async #runChild(agent: Agent): Promise<void> {
    const { db, host, needs } = this.#context
    const { session, frame, signal } = agent
    const releaseSlot = await this.#kernelLimit.take(frame.depth, signal)
    let ending: Ending = { stop_reason: 'host_error', detail: 'It could not be started.' }
    try {
      updateChild(db, frame.id, { status: 'running' })
      ending = await this.#work(agent)
      // First, so that a thread which it left running can start nothing more.
      host.closeFrame(agent.caller)
      await Promise.all([
        this.stop(this.#childrenOf(frame), parentEnded),
        needs.kernels.close(session, frame.id, 'its agent ended'),
      ])
    } finally {
      releaseSlot()
      const { status, stop_reason, detail, steps } = this.#conclude(agent, ending)
      const ended = { status, stop_reason, detail, steps, unread_messages: agent.inbox.length }
      db.room.eventually(() => updateChild(db, frame.id, ended))
    }
  }

  async #runRoot(agent: Agent): Promise<Report> {
    const { frame, caller } = agent
    const notItsOwn = this.#childrenOf(frame)
    const ending = await this.#work(agent)
    const itsOwn = this.#childrenOf(frame).filter((child) => !notItsOwn.includes(child))
    await Promise.all([
      this.stop(itsOwn, parentEnded),
      agent.cellId &&
        this.#context.host.dispatch({ ...caller, signal: undefined }, 'kernel.interrupt', { cell_id: agent.cellId }),
    ])
    return this.#conclude(agent, ending)
  }

  async #work(agent: Agent): Promise<Ending> {
    const { id, parentId, name, depth } = agent.frame
    if (!agent.signal.aborted)
      this.#context.host.emit(agent.session, 'agent_started', { frame_id: id, parent_id: parentId, name, depth })
    const ending = await new Loop(agent, this.#context).run()
    agent.stop('It has ended.')
    return ending
  }

  #conclude({ session, frame, caller, steps }: Agent, ending: Ending): Report {
    const { host, secrets } = this.#context
    runtimeOf(this.#context).completion.requireSchema(caller, undefined)
    const submission = submissionOf(this.#context, caller, ending.stop_reason)
    const verdict = { frame_id: frame.id, steps, ...secrets.mask(session, verdictOn(ending, submission)) }
    host.emit(session, 'agent_ended', verdict)
    return { ...verdict, ...submitted(submission) }
  }

  #childrenOf({ id }: Frame): Agent[] {
    return [...this.#live.values()].map(({ agent }) => agent).filter(({ frame }) => frame.parentId === id)
  }
}
