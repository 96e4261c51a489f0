import type { CellStatus, HostEvent, Notice, OutputChange, TimelinePage } from '../api/types.ts'
import { LiveOutputs } from './live-outputs.ts'

export interface Call {
  step_id: string
  begin?: { id: number; kind: string; title: string; input: unknown }
  end?: { status: 'done' | 'error'; output: unknown; summary: string }
  notices: Notice[]
}

/** A cell, or a call that came from no cell, with the calls that were made for it. */
export interface Action {
  kind: 'cell' | 'call'
  key: string
  order: number
  /** The frame of the agent whose own call it is. */
  agent?: string
  /** The latest ones, oldest first. */
  calls: Call[]
  omittedCalls: number
  status: CellStatus
  /** The id of the event that gave the status. */
  statusId: number
  /** Rises whenever the stored cell has changed. */
  revision: number
  notices: Notice[]
  /** Where its own code connected to, with each outcome. */
  connections: { origin: string; outcome: string }[]
  /** Only for a cell that has been followed from its start, until it ends. */
  live?: LiveOutputs
}

/** Anything else that happened. */
export interface Note {
  kind: 'note'
  key: string
  order: number
  event: HostEvent
}

export type Entry = Action | Note

const maxCalls = 20
/** A cell takes its place when it starts. Until then it comes after all that has happened. */
const queuedOffset = 2 ** 52
/** These have a place of their own on the page. */
const shownElsewhere = ['await_permission', 'plan_progress', 'cell_output']

export function isUnfinished(status: CellStatus): boolean {
  return status === 'queued' || status === 'running' || status === 'awaiting_approval'
}

/** Folds a session's events into entries. History comes newest first and news oldest first, so order must not matter. */
export class Entries {
  readonly #entries = new Map<string, Entry>()
  readonly #calls = new Map<string, Call>()
  readonly #cellsByDisplay = new Map<string, Action>()

  list(): Entry[] {
    return [...this.#entries.values()].filter(isWorthShowing).sort((a, b) => a.order - b.order)
  }

  methodOf(stepId: string): string | undefined {
    return this.#calls.get(stepId)?.begin?.kind
  }

  addPage({ events, omitted_calls }: TimelinePage): void {
    for (const event of events) this.#add(event)
    for (const [key, count] of Object.entries(omitted_calls)) this.#action(key, Infinity).omittedCalls += count
  }

  addNews(event: HostEvent): void {
    this.#add(event)
    const { cell_id, status, changes } = event.data
    const cell = this.#entries.get(String(cell_id))
    if (cell?.kind !== 'cell') return
    // On an idle kernel, a cell is never queued.
    if (event.type === 'cell_status' && (status === 'queued' || cell.revision === 1)) cell.live = new LiveOutputs()
    if (!isUnfinished(cell.status)) cell.live = undefined
    if (event.type === 'cell_output') for (const change of changes as OutputChange[]) this.#changeOutputs(cell, change)
  }

  #add(event: HostEvent): void {
    const { id, type, data } = event
    if (type === 'cell_status') this.#setStatus(String(data.cell_id), data.status as CellStatus, id)
    else if (type === 'cell_notice') this.#action(String(data.cell_id), Infinity).notices.push(noticeIn(data))
    else if (type === 'connection')
      this.#action(String(data.action_id), Infinity).connections.push({
        origin: String(data.origin),
        outcome: String(data.outcome),
      })
    else if (type === 'notice' && data.step_id) this.#call(data).notices.push(noticeIn(data))
    else if (type === 'activity' && data.phase === 'end') this.#call(data).end = data as Call['end']
    else if (type === 'activity') this.#begin(event)
    else if (!shownElsewhere.includes(type) && !isOfChildsKernel(event))
      this.#entries.set(String(id), { kind: 'note', key: String(id), order: id, event })
  }

  #setStatus(key: string, status: CellStatus, id: number): void {
    const cell = this.#action(key, status === 'queued' ? queuedOffset + id : id)
    if (id > cell.statusId) Object.assign(cell, { status, statusId: id, revision: cell.revision + 1 })
  }

  #begin({ id, data }: HostEvent): void {
    // All of an agent's turns have its frame as their action, and each belongs where it happened.
    const isTurn = /^(frame|ses)_/.test(String(data.action_id))
    const action = this.#action(String(isTurn ? data.step_id : data.action_id), id)
    if (isTurn) action.agent = String(data.action_id)
    const call = this.#call(data)
    call.begin = { id, kind: String(data.kind), title: String(data.title), input: data.input }
    action.calls.push(call)
    action.calls.sort((a, b) => (a.begin?.id ?? 0) - (b.begin?.id ?? 0))
    if (action.calls.length <= maxCalls) return
    // The call that the others were made for stays.
    const [dropped] = action.calls.splice(action.calls[0]?.step_id === action.key ? 1 : 0, 1)
    this.#calls.delete(dropped?.step_id ?? '')
    action.omittedCalls++
  }

  #changeOutputs(cell: Action, change: OutputChange): void {
    cell.live?.apply(change)
    if (change.change === 'clear' || !change.display_id) return
    if (change.change === 'add') this.#cellsByDisplay.set(change.display_id, cell)
    const shownIn = this.#cellsByDisplay.get(change.display_id)
    if (shownIn && shownIn !== cell) shownIn.revision++
  }

  #action(key: string, order: number): Action {
    const known = this.#entries.get(key)
    const kind = key.startsWith('cell_') ? 'cell' : 'call'
    const action: Action =
      known && known.kind !== 'note'
        ? known
        : {
            kind,
            key,
            order,
            calls: [],
            omittedCalls: 0,
            status: 'running',
            statusId: 0,
            revision: 0,
            notices: [],
            connections: [],
          }
    action.order = Math.min(action.order, order)
    this.#entries.set(key, action)
    return action
  }

  #call({ step_id }: HostEvent['data']): Call {
    const call = this.#calls.get(String(step_id)) ?? { step_id: String(step_id), notices: [] }
    this.#calls.set(call.step_id, call)
    return call
  }
}

/** It comes and goes with its agent. If it dies before that, the child's cell says so. */
function isOfChildsKernel({ type, data }: HostEvent): boolean {
  return type.startsWith('kernel_') && String(data.frame_id).startsWith('frame_')
}

function noticeIn({ kind, message }: HostEvent['data']): Notice {
  return { kind: String(kind), message: String(message) }
}

function isWorthShowing(entry: Entry): boolean {
  if (entry.kind === 'cell') return entry.order < Infinity
  if (entry.kind === 'note') return entry.event.type !== 'agent_step' || Boolean(entry.event.data.text)
  return entry.calls.some((call) => !isQueueing(call))
}

/** The call that queued a cell says nothing that the cell does not, unless it failed. */
function isQueueing({ begin, end }: Call): boolean {
  return begin?.kind === 'kernel.execute' && end?.status !== 'error'
}
