import { stripVTControlCharacters } from 'node:util'
import { type Cell, type Output, outputText } from 'labhost/plugins/kernel/contract'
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
  const hasImage = 'data' in output && Object.keys(output.data).some((type) => type.startsWith('image/'))
  return hasImage ? `${outputText(output).slice(0, -1)} [You are not shown images.]\n` : outputText(output)
}

/** The end is kept, since errors and results come last. */
function withoutMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const half = Math.ceil(maxChars / 2)
  // Half a surrogate pair is not valid text.
  const end = text.slice(-half).replace(/^[\udc00-\udfff]/, '')
  return `${clip(text, half)}\n[About ${text.length - maxChars} characters are left out here. Print less.]\n${end}`
}
