import { findSecrets, redacted } from '#lib/masking'
import { anyOf, mapText } from '../json.ts'

/** Masks these very values, wherever they stand in a text. */
export function maskerOf(values: readonly string[]): (text: string) => string {
  const pattern = new RegExp(anyOf(values), 'g')
  return (text) => (values.length > 0 ? text.replace(pattern, redacted) : text)
}

/** Masks what looks like a secret, and `others`. */
export function withoutSuspects<Value>(value: Value, others: readonly string[] = []): Value {
  const values = [...findSecrets(value), ...others]
  return values.length > 0 ? mapText(value, maskerOf(values)) : value
}
