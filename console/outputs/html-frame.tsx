import DOMPurify from 'dompurify'
import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { latexToHtml, markdownToHtml } from './math.ts'
import { Text } from './text.tsx'

const head =
  '<!doctype html><meta name="color-scheme" content="light dark"><link rel="stylesheet" href="/console/math.css">'
const style = `
  html { overflow: auto; color: light-dark(#1c2024, #e4e7ea); font: 13px/1.5 Inter, system-ui, sans-serif }
  body { margin: 0; display: flow-root }
  table { border-collapse: collapse; border: 0; font-variant-numeric: tabular-nums; white-space: nowrap }
  th, td { border: 0; border-bottom: 1px solid #8883; padding: 3px 12px; text-align: right }
  img, svg { max-width: 100% }
  math { font-size: 120% }`

/** The second of two walls. A link would only lead the frame to an error page. */
function cleaned(html: string): string {
  return DOMPurify.sanitize(html, { FORCE_BODY: true, FORBID_TAGS: ['form'], FORBID_ATTR: ['href', 'autofocus'] })
}

/**
 * Someone else's HTML. The sandbox runs no script, and the frame inherits the page's policy, so it loads nothing.
 * It shares the page's origin only so that it can be measured: never add `allow-scripts` beside that.
 */
export function HtmlFrame({ html }: { html: string }): VNode {
  const [height, setHeight] = useState(40)
  const page = useMemo(() => `${head}<style>${style}</style>${cleaned(html)}`, [html])
  const followHeight = (frame: HTMLIFrameElement): void => {
    const { body, documentElement: root } = frame.contentDocument ?? {}
    if (!body || !root) return
    const scrollbar = (): number => frame.clientHeight - root.clientHeight
    new ResizeObserver(() => setHeight(Math.ceil(body.getBoundingClientRect().height) + scrollbar())).observe(body)
  }
  return (
    <>
      <iframe
        key={page}
        title="HTML output"
        sandbox="allow-same-origin"
        srcdoc={page}
        height={height}
        onLoad={({ currentTarget }) => followHeight(currentTarget)}
      />
      {/<script/i.test(html) && <p class="note">This output has scripts, which the console does not run.</p>}
    </>
  )
}

/** Parsing some texts takes time that grows with the square of their length. */
const maxMarkupChars = 50_000
const converters = { 'text/markdown': markdownToHtml, 'text/latex': latexToHtml }

export function Markup({ text, type }: { text: string; type: keyof typeof converters }): VNode {
  return useMemo(
    () => (text.length > maxMarkupChars ? <Text text={text} /> : <HtmlFrame html={converters[type](text)} />),
    [text, type],
  )
}
