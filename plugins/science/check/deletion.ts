import { parseXml, type XmlElement } from '@rgrove/parse-xml'
import { parseJson, stringifyJson } from '#lib/json'
import { isObject, type Step, stepsOf, walk } from '../kit/paths.ts'

/** A body as it would be if the upstream stopped sending this path. */
export function withoutPath(body: string, format: 'json' | 'xml', path: string): string {
  const steps = stepsOf(path)
  const last = steps.pop() as Step
  return format === 'json' ? deleteFromJson(body, steps, last) : deleteFromXml(body, steps, last)
}

function deleteFromJson(body: string, toParents: Step[], { name }: Step): string {
  if (name === '') return '{}'
  const root = parseJson(body)
  for (const parent of walk(root, toParents).filter(isObject)) {
    for (const key of name === '*' ? Object.keys(parent) : [name]) delete parent[key]
  }
  return stringifyJson(root)
}

function deleteFromXml(body: string, toParents: Step[], last: Step): string {
  const root = parseXml(body, { includeOffsets: true })
  const isAttribute = last.name.startsWith('@')
  const elements = walk(root, isAttribute ? toParents : [...toParents, last]) as XmlElement[]
  const attribute = new RegExp(String.raw`^(<[^>]*?)\s${last.name.slice(1)}\s*=\s*("[^"]*"|'[^']*')`)
  // From the end, so that the offsets still to come stay true.
  return elements.reduceRight((text, { start, end }) => {
    const kept = isAttribute ? text.slice(start, end).replace(attribute, '$1') : ''
    return text.slice(0, start) + kept + text.slice(end)
  }, body)
}
