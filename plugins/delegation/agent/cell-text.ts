import { stripVTControlCharacters } from 'node:util'
import { type Cell, type Output, readableText } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'

const noticeChars = 2000

/** A cell as a model reads it. The status and the notices come first, so that no cut can hide them. */
export function describeCell({ status, notices, outputs }: Cell, maxChars: number): string {
  const printed = stripVTControlCharacters(outputs.map(textOf).join(''))
  return [
    `status: ${status}`,
    ...notices.map(({ message }) => `notice: ${clip(message, noticeChars)}`),
    withoutMiddle(printed, maxChars) || '(no output)',
  ].join('\n')
}

function textOf(output: Output): string {
  if (output.output_type === 'stream') return output.text
  if (output.output_type === 'error') return `${output.traceback.join('\n') || `${output.ename}: ${output.evalue}`}\n`
  const text = readableText(output.data)
  const hasImage = Object.keys(output.data).some((type) => type.startsWith('image/'))
  return `${text}${hasImage ? ' [You are not shown images.]' : ''}\n`
}

/** The end is kept, since errors and results come last. */
function withoutMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const half = Math.ceil(maxChars / 2)
  // Half a surrogate pair is not valid text.
  const end = text.slice(-half).replace(/^[\udc00-\udfff]/, '')
  return `${clip(text, half)}\n[About ${text.length - maxChars} characters are left out here. Print less.]\n${end}`
}
