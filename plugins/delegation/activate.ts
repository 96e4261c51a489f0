import { type Call, HostError, type Implementation } from '#sdk'
import type { Agent } from './agent/agent.ts'
import { type Brief, briefOf, enabledSpecialists } from './brief.ts'
import type { Child, Details, Item, methods } from './methods.ts'
import { type Context, runtimeOf } from './needs.ts'
import { childrenOf, descendantsOf } from './records.ts'
import { findAmong, reportOn, summarise, tellOfShortfalls } from './reports.ts'
import { Supervisor } from './supervisor.ts'
import { Waiting } from './waiting.ts'

const maxUnreadMessages = 100

export function activate(context: Context): Implementation<typeof methods> {
  const { db, options } = context
  const supervisor = new Supervisor(context)
  const waiting = new Waiting(context, supervisor)
  context.onSessionEnd((session) => supervisor.stopAll('The session was deleted.', session))
  context.onDispose(() => supervisor.stopAll('The host stopped.'))

  /** Finds out now what would otherwise fail each agent later. */
  async function check(briefs: Brief[], { signal }: Call): Promise<void> {
    const { models, completion } = runtimeOf(context)
    for (const { choice } of briefs) models.check(choice)
    for (const schema of new Set(briefs.map(({ outputSchema }) => outputSchema)))
      if (schema !== undefined) await completion.checkSchema(schema, signal)
    signal.throwIfAborted()
  }

  async function start(items: Item[], details: Details, call: Call): Promise<Agent[]> {
    const { maxChildrenPerCall, maxDepth } = options
    if (items.length > maxChildrenPerCall) {
      throw new HostError(
        'too_large',
        `One call may start at most ${maxChildrenPerCall} child agents, not ${items.length}. Split the list.`,
      )
    }
    if (call.frame.depth >= maxDepth)
      throw new HostError('too_large', `Agents nest at most ${maxDepth} deep, so this one must do the work itself.`)
    const briefs = items.map((item) => briefOf(item, details, options))
    await check(briefs, call)
    return supervisor.startChildren(briefs, call)
  }

  /** A record has an agent's counts only once it has ended. */
  function withProgress<Listed extends { child_id: string }>(child: Listed): Listed {
    const [agent] = supervisor.find([child.child_id])
    return agent ? { ...child, steps: agent.steps, unread_messages: agent.inbox.length } : child
  }

  function results(ids: string[], call: Call): Child[] {
    call.signal.throwIfAborted()
    const reports = reportOn(context, call, ids).map(withProgress)
    tellOfShortfalls(reports, call)
    return reports
  }

  function ownAgents(ids: string[], call: Call, among = childrenOf): Agent[] {
    runtimeOf(context)
    return supervisor.find(findAmong(among(db, call), ids).map(({ frame_id }) => frame_id))
  }

  return {
    async delegate({ request, wait, ...details }, call) {
      const agents = await start([request].flat(), details, call)
      const ids = agents.map(({ frame }) => frame.id)
      call.attest({ child_ids: ids })
      if (wait) await waiting.own(agents, call)
      else waiting.tieToCell(agents, call)
      const reports = wait ? results(ids, call) : reportOn(context, call, ids)
      return Array.isArray(request) ? reports : (reports[0] as Child)
    },

    children: ({ descendants }, call) =>
      (descendants ? descendantsOf : childrenOf)(db, call).map(summarise).map(withProgress),

    childResult: ({ child_id }, call) =>
      reportOn(context, call, [child_id], descendantsOf).map(withProgress)[0] as Child,

    async collect({ child_ids, timeout }, call) {
      const ids = child_ids ?? childrenOf(db, call).map(({ frame_id }) => frame_id)
      const agents = ownAgents(ids, call)
      waiting.tieToCell(agents, call)
      await waiting.watch(agents, call, timeout)
      return results(ids, call)
    },

    async stopChild({ child_id }, call) {
      await supervisor.stop(ownAgents([child_id], call, descendantsOf), 'Its parent stopped it.')
      return reportOn(context, call, [child_id], descendantsOf)[0] as Child
    },

    sendMessage({ child_id, message }, call) {
      const [agent] = ownAgents([child_id], call)
      if (!agent || agent.signal.aborted)
        throw new HostError('conflict', `The child ${child_id} has ended, so it reads no messages. Delegate again.`)
      if (agent.inbox.length >= maxUnreadMessages)
        throw new HostError('rate_limited', `The child ${child_id} has ${maxUnreadMessages} unread messages. Wait.`)
      agent.inbox.push(message)
      return { ok: true, child_id }
    },

    stats(_, call) {
      const statuses = childrenOf(db, call).map(({ status }) => status)
      const count = (...wanted: Child['status'][]): number => statuses.filter((each) => wanted.includes(each)).length
      return {
        total: statuses.length,
        running: count('queued', 'running'),
        done: count('done'),
        failed: count('failed'),
      }
    },

    specialists: () => enabledSpecialists(options).map(([name, { description }]) => ({ name, description })),

    async runAgent({ request, ...details }, call) {
      if (call.frame.depth > 0 || call.caller.generation !== undefined)
        throw new HostError('conflict', "run_agent needs the session's own kernel, free. From a cell, use delegate.")
      const brief = briefOf(request, details, options)
      await check([brief], call)
      const { agent, report } = supervisor.startRoot(brief, call)
      return (await Promise.all([report, waiting.own([agent], call)]))[0]
    },
  }
}
