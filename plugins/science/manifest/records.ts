import type { Row, Tools } from '../kit/connector.ts'
import type { Answer, Scope } from './answer.ts'
import { Evaluator, isEmpty } from './expression.ts'
import { list, maxTextChars, text, texts } from './functions.ts'
import type { Operation } from './schema.ts'
import { fillText } from './templates.ts'

const maxRows = 200_000

/** With the given id that it answers. */
export type Mapped = Row & { asked?: string }

/** A record's page. A slash stays as it is, for a DOI. */
export function linkFrom(template: string, scope: Scope): string | undefined {
  const escaped = (items: string[]): string =>
    encodeURIComponent(items.join(',').replace(/\p{Surrogate}/gu, '')).replace(/%(2F|3A)/g, decodeURIComponent)
  return fillText(template, new Evaluator(scope), escaped)
}

/** With no mapping, each has only its id. It throws where the answer has another shape. */
export function rowsIn(
  answer: Answer,
  name: string,
  operation: Operation & { link: string },
  scope: Scope,
  tools: Tools,
): Mapped[] {
  const { rows: source = '@', record, link } = operation
  const found = answer.read(source)
  if (found === null) {
    tools.onField?.(name, source, 'required', false)
    throw new Error(`its "${name}" answer lacks ${source === '@' ? 'what its format has' : source}`)
  }
  const items = list(found)
  if (items.length > maxRows) throw new Error(`it has over ${maxRows} rows`)
  if (!record) return items.map((item) => ({ id: text(item) ?? undefined, title: undefined, attributes: {} }))

  const read = answer.watched(name, tools)
  let size = 0
  return items.map((item) => {
    const rare = (source: string | undefined): unknown => (source ? answer.read(source, item) : null)
    const id = text(read('required', record.id, item)) ?? undefined
    const asked = record.asked && (text(read('required', record.asked, item)) ?? undefined)
    const title = record.title && (text(read('expected', record.title, item)) ?? undefined)
    const attributes = Object.fromEntries([
      ...(asked ? [['query', asked]] : []),
      ...Object.entries(record.fields ?? {}).map(([key, source]) => [key, read('expected', source, item)]),
      ...Object.entries(record.optional ?? {}).map(([key, source]) => [key, read('optional', source, item)]),
    ])
    const obsolete = rare(record.obsolete)
    const row = {
      id,
      title,
      asked,
      attributes,
      url: (link && linkFrom(link, { ...scope, ...attributes, id })) || undefined,
      aliases: texts(rare(record.aliases)),
      formerIds: texts(rare(record.former_ids)),
      obsolete: isEmpty(obsolete) ? undefined : { replacedBy: obsolete === true ? [] : texts(obsolete) },
    }
    size += answer.evaluator.sizeOf(row)
    if (size > 2 * maxTextChars) throw new Error('its records grew too large')
    return row
  })
}
