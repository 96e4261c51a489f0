import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { Output } from '../api/types.ts'
import { counted, formatJson } from '../format.ts'
import { Boundary } from '../ui/feedback.tsx'
import { Chart, chartIn } from './chart.tsx'
import { HtmlFrame, Markup } from './html-frame.tsx'
import { Image, imageTypes } from './image.tsx'
import { Text } from './text.tsx'

type Display = Extract<Output, { data: unknown }>

const atOnce = 30
/** Most wanted first. */
const mediaTypes = [...imageTypes, 'text/html', 'text/markdown', 'text/latex', 'application/json', 'text/plain']

/** Of very many, the last ones are shown: that is where an error is. */
export function Outputs({ outputs }: { outputs: Output[] }): VNode | null {
  const [count, setCount] = useState(atOnce)
  return useMemo(() => {
    const hidden = Math.max(0, outputs.length - count)
    return outputs.length === 0 ? null : (
      <div class="outputs">
        {hidden > 0 && (
          <button type="button" class="quiet" onClick={() => setCount(count * 2)}>
            {counted(hidden, 'earlier output')}
          </button>
        )}
        {outputs.slice(hidden).map((output, index) => (
          <Boundary key={hidden + index}>
            <OneOutput output={output} />
          </Boundary>
        ))}
      </div>
    )
  }, [outputs, count])
}

function OneOutput({ output }: { output: Output }): VNode {
  if (output.output_type === 'stream') return <Text class={output.name} text={output.text} />
  if (output.output_type !== 'error') return <RichOutput {...output} />
  return <Text class="traceback" text={output.traceback.join('\n') || `${output.ename}: ${output.evalue}`} />
}

function RichOutput({ data, metadata }: Display): VNode {
  const chart = useMemo(() => chartIn(data, textOf(data['text/html'])), [data])
  if (chart) return <Chart key={chart.json} {...chart} />
  const type = mediaTypes.find((each) => each in data)
  if (!type) return <p class="note">The console cannot show {Object.keys(data).join(', ') || 'an empty output'}.</p>
  if (type === 'application/json') return <Text text={formatJson(data[type])} />
  const content = textOf(data[type])
  if (type === 'text/html') return <HtmlFrame html={content} />
  if (type === 'text/markdown' || type === 'text/latex') return <Markup text={content} type={type} />
  if (!imageTypes.includes(type)) return <Text text={content} />
  const encoded = type === 'image/svg+xml' ? `,${encodeURIComponent(content)}` : `;base64,${content}`
  const width = Number((metadata[type] as { width?: unknown } | undefined)?.width) || undefined
  return <Image url={`data:${type}${encoded}`} label={textOf(data['text/plain']) || 'An image'} width={width} />
}

/** A notebook may store text as a list of lines. */
function textOf(value: unknown): string {
  return [value].flat().join('')
}
