import { clip, didYouMean } from '#lib/wording'
import { HostError } from '#sdk'

const itemsShown = 10

/** The start of a list, for a message. */
export function some(items: string[]): string {
  const shown = items.slice(0, itemsShown).map((item) => clip(item, 80))
  return shown.join(', ') + (items.length > itemsShown ? ` and ${items.length - itemsShown} more` : '')
}

export function unknownName(noun: string, name: string, valid: string[]): HostError {
  const choices = valid.length > 0 ? `The valid ones are: ${valid.join(', ')}.` : 'There are none.'
  return new HostError('invalid_input', `Unknown ${noun}: "${clip(name, 100)}".${didYouMean(name, valid)} ${choices}`)
}
