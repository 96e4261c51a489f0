import Anser from 'anser'
import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { counted } from '../format.ts'
import { excerpt } from './excerpt.ts'

const maxColouredChars = 50_000

export type Pieces = (VNode | string)[]

interface Props {
  text: string
  class?: string
  /** Default: as a terminal would. */
  colour?(text: string): Pieces
}

/** The middle of a long text is folded. */
export function Text({ text, class: style = '', colour = asInTerminal }: Props): VNode {
  const [isWhole, setIsWhole] = useState(false)
  return useMemo(() => {
    const { head, skipped, tail } = isWhole ? { head: text, skipped: 0, tail: '' } : excerpt(text)
    const coloured = (part: string): Pieces =>
      part.length > maxColouredChars ? [Anser.ansiToText(part)] : colour(part)
    return (
      <pre class={style}>
        {coloured(head)}
        {skipped > 0 && (
          <button type="button" class="quiet fold" onClick={() => setIsWhole(true)}>
            Show {counted(skipped, 'more character')}
          </button>
        )}
        {coloured(tail)}
      </pre>
    )
  }, [text, style, colour, isWhole])
}

function asInTerminal(text: string): Pieces {
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(
    ({ content, fg, decorations }, index) => {
      const classes = [fg?.replace('bright-', ''), decorations.includes('bold') && 'ansi-bold']
        .filter(Boolean)
        .join(' ')
      return classes ? (
        <span key={index} class={classes}>
          {content}
        </span>
      ) : (
        content
      )
    },
  )
}
