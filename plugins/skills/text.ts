import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js'
import { orElse } from '#lib/or-else'

/** A file's text with plain line ends, or undefined if it is neither UTF-8 nor marked as UTF-16. */
export function textOf(bytes: Uint8Array): string | undefined {
  const text = orElse(() => new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes))
  return text?.includes('\0') ? undefined : text?.replace(/\r\n?/g, '\n')
}
