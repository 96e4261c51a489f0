import type { Output } from '../outputs/output.ts'
import { summarisePlotly } from './figures.ts'
import { htmlToText } from './html.ts'

/** A type's name in angle brackets, which stands for an object that has no text of its own. */
const bareRepr = /^<[\w.<>]+( object| object at 0x\w+| at 0x\w+)>$/
const needsBrowser = /<(?:script|iframe)\b/i
const interactive = '[Interactive output, which only a browser can draw. To see a figure, display it as PNG.]'

export function stdoutOf({ outputs }: { outputs: Output[] }): string {
  return outputs.map((each) => (each.output_type === 'stream' && each.name === 'stdout' ? each.text : '')).join('')
}

export function outputText(output: Output): string {
  if (output.output_type === 'stream') return output.text
  if (output.output_type === 'error') return `${output.traceback.join('\n') || `${output.ename}: ${output.evalue}`}\n`
  return `${readableText(output.data)}\n`
}

/** What a person would read in an output's MIME bundle, as text. An image is only named. */
export function readableText(bundle: Record<string, unknown>): string {
  const textOf = (type: string): string | undefined => (typeof bundle[type] === 'string' ? bundle[type] : undefined)
  const [plain, html] = [textOf('text/plain'), textOf('text/html')]
  const json = 'application/json' in bundle ? JSON.stringify(bundle['application/json']) : undefined
  const others = Object.keys(bundle).filter((type) => type !== 'text/plain')

  const own = plain === undefined || bareRepr.test(plain) ? undefined : plain
  const text = summarisePlotly(bundle['application/vnd.plotly.v1+json']) ?? markdownOf(bundle)
  if (text !== undefined) return text
  if (html && needsBrowser.test(html) && !others.some(isImage)) {
    return [own ?? htmlToText(html), interactive].filter(Boolean).join('\n')
  }
  const told = own ?? textOf('text/latex') ?? json ?? (html && htmlToText(html))
  if (told !== undefined) return told
  if (others.some(isImage)) return '[an image]'
  return others.length > 0 ? `[Output of type ${others.join(', ')} is not shown.]` : (plain ?? '')
}

/** None for a value that is rendered in every format, as R's are, whose plain text reads better. */
export function markdownOf({ 'text/markdown': markdown, ...others }: Record<string, unknown>): string | undefined {
  const isRendering = ['text/plain', 'text/html', 'text/latex'].every((type) => type in others)
  return typeof markdown === 'string' && !isRendering ? markdown : undefined
}

function isImage(type: string): boolean {
  return type.startsWith('image/')
}
