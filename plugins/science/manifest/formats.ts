// Each format of answer as plain JSON, which is all that expressions read.

import { XmlDocument, XmlElement } from '@rgrove/parse-xml'
import type { Reply } from '../kit/connector.ts'
import { textOfXml } from '../kit/markup.ts'
import type { Request } from './schema.ts'

const deepest = 100
const elements = new WeakMap<object, XmlElement>()

/** The XML that an object was made from, whose whole text may be wanted. */
export function elementBehind(value: object): XmlElement | undefined {
  return elements.get(value)
}

/** A failure is often in another format than an answer, so JSON and XML are read as what they are. Null if it is neither. */
export function jsonOf({ body, text }: Reply, { format, columns }: Pick<Request, 'format' | 'columns'>): unknown {
  if (body.value instanceof XmlDocument) return fromXml(body.value, 0)
  if (body.value !== undefined) return body.value
  const lines = text ? text.split(/\r\n?|\n/) : []
  if (format === 'tsv') return fromTable(lines.filter(Boolean), columns)
  if (format === 'fasta') return text.startsWith('>') ? text.split(/^>/m).slice(1).map(fromFasta) : null
  return format === 'flat' && text.endsWith('///')
    ? text
        .split(/^\/\/\/\s*/m)
        .slice(0, -1)
        .map(fromFlatFile)
    : null
}

/** An attribute is under "@name". An element that is there once is no list, and one that holds only text is that text. */
function fromXml(parent: XmlDocument | XmlElement, depth: number): unknown {
  const children = parent.children.filter((child) => child instanceof XmlElement)
  const attributes = parent instanceof XmlElement ? Object.entries(parent.attributes) : []
  if (children.length + attributes.length === 0 || depth >= deepest) return textOfXml(parent)
  const byName = new Map<string, unknown[]>()
  for (const child of children) {
    const name = child.name.replace(/^.*:/, '')
    const same = byName.get(name) ?? []
    byName.set(name, same)
    same.push(fromXml(child, depth + 1))
  }
  const value = Object.fromEntries([
    ...attributes.map(([name, given]) => [`@${name}`, given]),
    ...[...byName].map(([name, all]) => [name, all.length === 1 ? all[0] : all]),
  ])
  if (parent instanceof XmlElement) elements.set(value, parent)
  return value
}

/** Null unless it is a table: any text would pass for one of a single column. */
function fromTable(lines: string[], given: string[] | undefined): unknown {
  const rows = lines.map((line) => line.split('\t'))
  const columns = given ?? rows.shift() ?? []
  if (given && rows.length === 0) return []
  if (columns.length < 2 || (given && rows.some((row) => row.length < 2))) return null
  return rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index] ?? ''])))
}

function fromFasta(entry: string): object {
  const [header = '', ...lines] = entry.split(/\r\n?|\n/)
  const [, id, description] = /^(\S*)\s*(.*)/.exec(header) ?? []
  return { id, description, sequence: lines.join('').replace(/\s/g, '') }
}

/** As KEGG and GenBank write it: a label in the first 12 columns, whose lines go on until the next. */
function fromFlatFile(entry: string): object {
  const byLabel = new Map<string, string[]>()
  let lines: string[] = []
  for (const line of entry.split(/\r\n?|\n/)) {
    const label = line.slice(0, 12).trim()
    if (label) byLabel.set(label, byLabel.get(label) ?? [])
    lines = byLabel.get(label) ?? lines
    if (line.slice(12).trim()) lines.push(line.slice(12).trim())
  }
  return Object.fromEntries(byLabel)
}
