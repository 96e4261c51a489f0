import { useEffect, useMemo } from 'preact/hooks'
import { isOnline, isVisible } from '../api/connection.ts'
import { host } from '../api/host.ts'
import type { HostEvent } from '../api/types.ts'
import { Observable, useObservable } from '../store.ts'
import { Entries, type Entry } from './entries.ts'

const retryMs = 2000
const maxPagesAtOnce = 10

/** A session's history: its latest page at first, earlier pages when asked, and news as it comes. */
export class Timeline extends Observable {
  /** Undefined until the first page has come. */
  entries?: Entry[]
  error: unknown
  /** Each rises when that part of the session may have changed. */
  readonly revisions = { plan: 0, agents: 0, jobs: 0, kernel: 0 }
  readonly #session: string
  readonly #folded = new Entries()
  #before?: number | null
  #newest = 0
  #loading?: Promise<void>
  #frame?: number

  constructor(session: string) {
    super()
    this.#session = session
  }

  get hasEarlier(): boolean {
    return this.#before !== null
  }

  loadEarlier(): Promise<void> {
    this.#loading ??= this.#loadMore().finally(() => {
      this.#loading = undefined
      this.#publish()
    })
    return this.#loading
  }

  /** Goes on from the last event seen, however long the host was away. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      if (this.#before === undefined) await this.loadEarlier()
      if (this.#before !== undefined) await this.#listen(signal)
      await new Promise((resolve) => setTimeout(resolve, retryMs))
    }
  }

  /** A page can add nothing to show, as when many cells were queued at once. */
  async #loadMore(): Promise<void> {
    const known = this.#folded.list().length
    try {
      for (let pages = 0; pages < maxPagesAtOnce && this.#before !== null; pages++) {
        const page = await host.timeline(this.#session, this.#before)
        this.#folded.addPage(page)
        this.#newest = Math.max(this.#newest, page.events[0]?.id ?? 0)
        this.#before = page.next_before
        this.error = undefined
        if (this.#folded.list().length > known) return
      }
    } catch (error) {
      if (isOnline.value) this.error = error
    }
  }

  async #listen(signal: AbortSignal): Promise<void> {
    try {
      for await (const event of host.events(this.#session, this.#newest, signal)) {
        if (event.id <= this.#newest) continue
        this.#newest = event.id
        this.error = undefined
        this.#folded.addNews(event)
        this.#revise(event)
        this.#frame ??= requestAnimationFrame(() => this.#publish())
      }
    } catch (error) {
      if (isOnline.value) this.error = error
      this.#publish()
    }
  }

  #revise({ type, data }: HostEvent): void {
    const subject = type === 'activity' ? (this.#folded.methodOf(String(data.step_id)) ?? '') : type
    if (/^(plan_|review_|session_reverted)/.test(subject)) this.revisions.plan++
    if (/^(agent_|delegate)/.test(subject)) this.revisions.agents++
    if (/^jobs\./.test(subject)) this.revisions.jobs++
    if (/^kernel_/.test(subject) || (type === 'cell_status' && data.status !== 'queued' && data.status !== 'running'))
      this.revisions.kernel++
  }

  #publish(): void {
    this.#frame = undefined
    if (this.#before !== undefined) this.entries = this.#folded.list()
    this.changed()
  }
}

/** A hidden tab gives its stream up, and a stream that may have died in silence is replaced. */
export function useTimeline(session: string): Timeline {
  const timeline = useObservable(useMemo(() => new Timeline(session), [session]))
  const isFollowing = [useObservable(isVisible).value, useObservable(isOnline).value].every(Boolean)
  useEffect(() => {
    const leaving = new AbortController()
    if (isFollowing) void timeline.follow(leaving.signal)
    return () => leaving.abort()
  }, [timeline, isFollowing])
  return timeline
}
