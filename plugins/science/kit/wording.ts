import { clip, didYouMean } from '#lib/wording'
import { HostError } from '#sdk'
import type { Connector } from './connector.ts'

export function unknownName(noun: string, name: string, valid: string[]): HostError {
  const choices = valid.length > 0 ? `The valid ones are: ${valid.join(', ')}.` : 'There are none.'
  return new HostError('invalid_input', `Unknown ${noun}: "${clip(name, 100)}".${didYouMean(name, valid)} ${choices}`)
}

export function operationNames({ search, fetch, operations = {} }: Connector): string[] {
  return [...(search ? ['search'] : []), ...(fetch ? ['fetch'] : []), ...Object.keys(operations)]
}

export function lacking(connector: Connector, operation: string): HostError {
  return unknownName(`operation of ${connector.id}`, operation, operationNames(connector))
}
