import { parseXml } from '@rgrove/parse-xml'
import { parseJson } from '#lib/json'
import { orElse } from '#lib/or-else'
import { HostError } from '#sdk'
import type { Connector, Doc } from './connector.ts'
import { docOf } from './paths.ts'

const maxResponseBytes = 32_000_000

export interface Body {
  /** What the bytes turned out to be, whatever the headers claimed. Broken JSON or XML is `text`. */
  format: 'json' | 'xml' | 'html' | 'text'
  text: string
  doc: Doc
}

export async function readWhole({ source }: Connector, chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const parts: Uint8Array[] = []
  let size = 0
  for await (const chunk of chunks) {
    size += chunk.length
    if (size > maxResponseBytes) throw new HostError('too_large', `${source} sent over 32 MB. Ask for fewer records.`)
    parts.push(chunk)
  }
  return Buffer.concat(parts)
}

export function parseBody(bytes: Uint8Array): Body {
  const text = new TextDecoder().decode(bytes).trim()
  const unread = { text, doc: docOf(undefined) }
  const isMarkup = text.startsWith('<')
  if (isMarkup && /<(!doctype html|html|body)\b/i.test(text.slice(0, 300))) return { format: 'html', ...unread }
  const doc = orElse(() => docOf(isMarkup ? parseXml(text) : parseJson(text)))
  return doc ? { format: isMarkup ? 'xml' : 'json', text, doc } : { format: 'text', ...unread }
}
