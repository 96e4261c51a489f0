import { clip, didYouMean } from '#lib/wording'
import { HostError } from '#sdk'

export function unknownName(noun: string, name: string, valid: string[]): HostError {
  const choices = valid.length > 0 ? `The valid ones are: ${valid.join(', ')}.` : 'There are none.'
  return new HostError('invalid_input', `Unknown ${noun}: "${clip(name, 100)}".${didYouMean(name, valid)} ${choices}`)
}
