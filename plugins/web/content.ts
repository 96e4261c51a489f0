import { TextDecoder } from '@exodus/bytes/encoding.js'
import sniffEncoding from 'html-encoding-sniffer'
import { HostError } from '#sdk'
import type { Retrieval } from './retrieve.ts'

const headBytes = 1024
const pageName = /\.x?html?$/i

/** Servers label data as HTML and error pages as data, so the label counts only for what starts with a tag. */
export function isHtml(body: Buffer, contentType: string | null): boolean {
  const head = body.subarray(0, headBytes).toString().trimStart()
  const isLabelled = /^(?:text\/html|application\/xhtml)/i.test(contentType ?? '')
  return (
    /^<(?:!doctype html|html[\s>])/i.test(head) || (isLabelled && /^<(?!\?xml)|<(?:html|body|br|p|h1)\b/i.test(head))
  )
}

export function decode(body: Buffer, contentType: string | null): string {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType ?? '')?.[1]
  const encoding = sniffEncoding(body, { transportLayerEncodingLabel, defaultEncoding: 'UTF-8' })
  const text = new TextDecoder(encoding).decode(body)
  if (text.includes('\0') || text.startsWith('%PDF-')) {
    throw new HostError('failed', 'The URL holds a binary file, not text. Save it with web_download.')
  }
  return text
}

/** The body, unless it is empty, or is a web page where a file was wanted: a sign-in or error page with status 200. */
export async function* fileContent({ body, contentType }: Retrieval, path: string): AsyncIterable<Uint8Array> {
  let head: Buffer = Buffer.alloc(0)
  for await (const chunk of body) {
    if (head.length < headBytes) {
      head = Buffer.concat([head, chunk])
      if (!pageName.test(path) && isHtml(head, contentType)) {
        throw new HostError(
          'upstream_error',
          'The URL gave a web page, perhaps an error or sign-in page, so nothing was saved. Read it with web_fetch, or save it as .html.',
        )
      }
    }
    yield chunk
  }
  if (head.length === 0) throw new HostError('upstream_error', 'The URL gave an empty file, so nothing was saved.')
}
