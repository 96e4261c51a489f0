import { classHighlighter, highlightCode } from '@lezer/highlight'
import type { VNode } from 'preact'
import { useCallback } from 'preact/hooks'
import { type Pieces, Text } from '../outputs/text.tsx'
import { languageOf } from './languages.ts'

export function Code({ code, language }: { code: string; language?: string | null }): VNode {
  const { parser } = languageOf(language ?? undefined, code)
  const colour = useCallback(
    (text: string): Pieces => {
      const pieces: Pieces = []
      const add = (piece: string, classes: string): unknown =>
        pieces.push(classes ? <span class={classes}>{piece}</span> : piece)
      highlightCode(text, parser.parse(text), classHighlighter, add, () => pieces.push('\n'))
      return pieces
    },
    [parser],
  )
  return <Text class="code" text={code} colour={colour} />
}
