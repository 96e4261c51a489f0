// A template is text with ${EXPRESSION} in it.

import { isObject } from '../kit/paths.ts'
import type { Evaluator } from './expression.ts'
import { maxTextChars, texts } from './functions.ts'

/** One level of braces may lie inside. */
const placeholder = /\$\{((?:[^{}]|\{[^{}]*\})*)\}/g

export function expressionsIn(template: string): string[] {
  return [...template.matchAll(placeholder)].map(([, source = '']) => source)
}

/** Undefined if any of its expressions has no value. `write` is given each value's items. */
export function fillText(
  template: string,
  evaluator: Evaluator,
  write = (items: string[]): string => items.join(','),
): string | undefined {
  let [isWhole, length] = [true, 0]
  const filled = template.replace(placeholder, (_, source) => {
    const value = evaluator.evaluate(source)
    // A text is sent as it is, with its spaces and line ends.
    const items = typeof value === 'string' && value ? [value] : texts(value)
    isWhole &&= items.length > 0
    const written = isWhole ? write(items) : ''
    length += written.length
    if (length > maxTextChars) throw new Error('a text grew too long')
    return written
  })
  return isWhole ? filled : undefined
}

/** A text that is just one expression gives its value, of whatever type. What has no value is left out. */
export function fillJson(template: unknown, evaluator: Evaluator): unknown {
  if (Array.isArray(template))
    return template.map((item) => fillJson(item, evaluator)).filter((item) => item !== undefined)
  if (isObject(template))
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fillJson(item, evaluator)]))
  if (typeof template !== 'string') return template
  const [only] = expressionsIn(template)
  return template === `\${${only}}` && only ? (evaluator.evaluate(only) ?? undefined) : fillText(template, evaluator)
}
