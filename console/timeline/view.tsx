import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { SessionSummary } from '../api/types.ts'
import { Boundary, Empty, Problem } from '../ui/feedback.tsx'
import { Calls } from './calls.tsx'
import { Cell } from './cell.tsx'
import { NoteLine } from './note.tsx'
import type { Timeline } from './timeline.ts'
import { useSteadyScroll } from './use-steady-scroll.ts'

/** The page holds this many entries, however long the session is. */
const windowSize = 60
const step = 20
const edgePx = 400

interface Props {
  session: SessionSummary
  timeline: Timeline
  /** The names of child agents, by frame. */
  agents: Map<string, string>
  /** Each change brings the latest entry into view. */
  jumps: number
}

export function TimelineView({ session, timeline, agents, jumps }: Props): VNode {
  const { entries = [] } = timeline
  /** The last entry of the window, or null while it follows the latest. */
  const [lastKey, setLastKey] = useState<string | null>(null)
  const end = entries.findIndex(({ key }) => key === lastKey) + 1 || entries.length
  const start = Math.max(0, end - windowSize)
  const hasEarlier = start > 0 || timeline.hasEarlier
  const hasLater = end < entries.length

  async function showEarlier(): Promise<void> {
    const endKey = entries[end - 1]?.key
    if (start < step) await timeline.loadEarlier()
    const all = timeline.entries ?? []
    const from = all.findIndex(({ key }) => key === endKey) + 1
    setLastKey(all[Math.max(from - step, Math.min(from, windowSize)) - 1]?.key ?? null)
  }
  const showLater = (): void => setLastKey(entries[Math.min(end + step, entries.length) - 1]?.key ?? null)

  const scroller = useSteadyScroll(lastKey === null, ({ isUpward, toTop, toBottom }) => {
    if (isUpward && toTop < edgePx && hasEarlier) void showEarlier()
    else if (!isUpward && toBottom < edgePx && hasLater) showLater()
    else if (!hasLater) setLastKey(toBottom < 8 ? null : (entries[end - 1]?.key ?? null))
  })
  useEffect(() => setLastKey(null), [jumps])

  return (
    <div class="timeline">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls only what has the focus */}
      <div class="scroller" ref={scroller} tabIndex={0} role="feed" aria-label="Timeline">
        <div class="entries">
          <Problem error={timeline.error} />
          {!timeline.entries && !timeline.error && <p class="loading">Loading…</p>}
          {timeline.entries?.length === 0 && !hasEarlier && (
            <Empty title="Nothing has run yet">Cells appear here as they run, whoever starts them.</Empty>
          )}
          {timeline.entries && hasEarlier && (
            <button type="button" class="quiet" onClick={showEarlier}>
              Show earlier
            </button>
          )}
          {entries.slice(start, end).map((entry) => (
            <div key={entry.key} class="entry">
              <Boundary>
                {entry.kind === 'note' && <NoteLine session={session.id} event={entry.event} agents={agents} />}
                {entry.kind === 'cell' && <Cell cell={entry} session={session} agents={agents} />}
                {entry.kind === 'call' && (
                  <Calls action={entry} isLive={session.owner !== null} by={agents.get(entry.agent ?? '')} />
                )}
              </Boundary>
            </div>
          ))}
          {hasLater && (
            <button type="button" class="quiet" onClick={showLater}>
              Show later
            </button>
          )}
        </div>
      </div>
      {lastKey !== null && (
        <button type="button" class="jump" onClick={() => setLastKey(null)}>
          Jump to the latest
        </button>
      )}
    </div>
  )
}
