// One path language for JSON and XML, shared by manifests and parsers.
import { XmlDocument, XmlElement } from '@rgrove/parse-xml'
import type { Doc } from './connector.ts'
import { textOfXml } from './markup.ts'

type XmlParent = XmlDocument | XmlElement

export interface Step {
  /** A key, an element's name, `@attribute`, `*` for any, or nothing for the value itself. */
  name: string
  isList: boolean
}

export function stepsOf(path: string): Step[] {
  if (path === '') return []
  return path.split('.').map((part) => ({ name: part.replace('[]', ''), isList: part.endsWith('[]') }))
}

function isXml(value: unknown): value is XmlParent {
  return value instanceof XmlElement || value instanceof XmlDocument
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function walk(value: unknown, steps: Step[]): unknown[] {
  let found = [value]
  for (const step of steps) found = found.flatMap((parent) => childrenOf(parent, step))
  return found.filter(isPresent)
}

function childrenOf(parent: unknown, { name, isList }: Step): unknown[] {
  if (isXml(parent)) return xmlChildrenOf(parent, name)
  const named = name === '' ? [parent] : membersOf(parent, name)
  return isList ? named.flatMap((list) => (Array.isArray(list) ? list : [])) : named
}

function membersOf(parent: unknown, name: string): unknown[] {
  if (!isObject(parent)) return []
  if (name === '*') return Object.values(parent)
  return Object.hasOwn(parent, name) ? [parent[name]] : []
}

/** Elements match by local name, since a server may choose any prefix for a namespace. */
function xmlChildrenOf(parent: XmlParent, name: string): unknown[] {
  if (name.startsWith('@')) return parent instanceof XmlElement ? [parent.attributes[name.slice(1)]] : []
  return parent.children.filter(
    (child) => child instanceof XmlElement && (name === '*' || child.name === name || child.name.endsWith(`:${name}`)),
  )
}

function isPresent(value: unknown): boolean {
  if (value instanceof XmlElement) return value.children.length > 0 || Object.keys(value.attributes).length > 0
  return value !== undefined && value !== null && value !== ''
}

/**
 * Whether the body should have this path, and does not. A list that is in its place and has no
 * rows loses nothing: that is how "no matches" looks.
 */
export function isLost(body: Doc, path: string): boolean {
  if (body.has(path)) return false
  const steps = stepsOf(path)
  const index = steps.findIndex(({ name, isList }) => isList || name === '*')
  const rows = steps[index]
  if (!rows) return true
  const [parent] = steps.slice(0, index).reduce<unknown[]>((found, step) => childrenOf(found[0], step), [body.value])
  if (isXml(parent)) return childrenOf(parent, rows).length > 0
  const [holder] = rows.isList ? childrenOf(parent, { ...rows, isList: false }) : [parent]
  if (!(rows.isList ? Array.isArray(holder) : isObject(holder))) return true
  return Object.values(holder as object).some((row) => row !== null && !(Array.isArray(row) && row.length === 0))
}

class Place implements Doc {
  readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }

  all(path: string): Doc[] {
    return this.#read(path).map(docOf)
  }

  at(path: string): Doc {
    return docOf(this.#read(path)[0])
  }

  has(path = ''): boolean {
    return this.#read(path).length > 0
  }

  text(path = ''): string | undefined {
    return this.texts(path)[0]
  }

  texts(path: string): string[] {
    return this.#read(path).flatMap((value) => textOf(value) || [])
  }

  number(path = ''): number | undefined {
    const text = this.text(path) ?? 'NaN'
    const number = Number(text)
    // Typed as a number, which it is for every count and position. Arithmetic on this one throws, and is never wrong.
    if (/^-?\d+$/.test(text) && !Number.isSafeInteger(number) && Number.isFinite(number))
      return BigInt(text) as unknown as number
    return Number.isFinite(number) ? number : undefined
  }

  boolean(path = ''): boolean | undefined {
    return this.#read(path).find((value) => typeof value === 'boolean')
  }

  #read(path: string): unknown[] {
    return walk(this.value, stepsOf(path))
  }
}

export function docOf(value: unknown): Doc {
  return new Place(value)
}

function textOf(value: unknown): string {
  if (isXml(value)) return textOfXml(value)
  return ['string', 'number', 'bigint'].includes(typeof value) ? String(value).trim() : ''
}
