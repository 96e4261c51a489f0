import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { stringifyJson } from '#lib/json'
import type { ChartReport, ChartRequest } from '../charts/protocol.ts'
import { Problem } from '../ui/feedback.tsx'

const maxHeight = 2000
const kinds = { plotly: 'plotly', vega: 'vega', vegalite: 'vega-lite' } as const

/** The chart in an output, if it has one. */
export function chartIn(data: Record<string, unknown>, html: string): ChartRequest | undefined {
  for (const [type, spec] of Object.entries(data)) {
    const name = /^application\/vnd\.(plotly|vega|vegalite)\.v\d+[+.]json$/.exec(type)?.[1] as keyof typeof kinds
    if (name) return { kind: kinds[name], json: stringifyJson(spec) }
  }
  // By default, Altair sends a script that hands its chart to vegaEmbed, on one line.
  const call = html.includes('vegaEmbed') ? /^ *\}\)\((\{.*)\);$/m.exec(html)?.[1] : undefined
  const end = call?.lastIndexOf('}, {"') ?? -1
  return call && end > 0 ? { kind: 'vega-lite', json: call.slice(0, end + 1) } : undefined
}

/** The frame runs scripts, so it must never get `allow-same-origin`, which would give it the token. */
export function Chart({ kind, json }: ChartRequest): VNode {
  const frame = useRef<HTMLIFrameElement>(null)
  const [height, setHeight] = useState<number>()
  const [problem, setProblem] = useState<string>()
  useLayoutEffect(() => {
    function hear({ source, data }: MessageEvent<ChartReport>): void {
      if (source !== frame.current?.contentWindow) return
      if ('problem' in data) setProblem((first) => first ?? String(data.problem))
      else setHeight(Math.min(maxHeight, Number(data.height)))
    }
    addEventListener('message', hear)
    return () => removeEventListener('message', hear)
  }, [])
  return (
    <>
      <Problem error={problem} />
      {height === undefined && !problem && <p class="loading">Drawing…</p>}
      <iframe
        ref={frame}
        class="chart"
        title="Chart"
        sandbox="allow-scripts"
        src="/console/charts/frame.html"
        loading="lazy"
        height={height ?? 300}
        onLoad={() => frame.current?.contentWindow?.postMessage({ kind, json }, '*')}
      />
    </>
  )
}
