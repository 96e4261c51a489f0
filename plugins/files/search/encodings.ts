// Where ripgrep would read a file otherwise than read_file does: bare CRs as line ends, and other encodings.
import { isUtf8 } from 'node:buffer'
import { readSync } from 'node:fs'
import type { Budget } from '../budget.ts'

const [cr, lf] = [13, 10]
const chunkBytes = 64 * 1024
/** Each use ends before the next `await`. */
const scratch = Buffer.allocUnsafe(chunkBytes)

function chunkAt(descriptor: number, position: number, buffer: Buffer = scratch): Buffer {
  return buffer.subarray(0, readSync(descriptor, buffer, 0, chunkBytes, position))
}

/** As ripgrep judges it when it finds the files itself: a NUL means binary, except in UTF-16. */
export function isText(descriptor: number): boolean {
  const head = chunkAt(descriptor, 0)
  return !head.includes(0) || ['fffe', 'feff'].includes(head.toString('hex', 0, 2))
}

/** As for `lineEndOf`, a bare CR counts only where there is no LF in as much as read_file reads. */
export function hasCrLines(descriptor: number, textBytes: number): boolean {
  let hasCr = false
  for (let position = 0; position < textBytes; position += chunkBytes) {
    const chunk = chunkAt(descriptor, position)
    if (chunk.includes(lf) || chunk.includes(0)) return false
    hasCr ||= chunk.includes(cr)
    if (chunk.length < chunkBytes) break
  }
  return hasCr
}

export function* withLfLines(descriptor: number): Iterable<Uint8Array> {
  for (let position = 0; ; position += chunkBytes) {
    const chunk = chunkAt(descriptor, position, Buffer.allocUnsafe(chunkBytes))
    if (chunk.length === 0) return
    for (let at = chunk.indexOf(cr); at >= 0; at = chunk.indexOf(cr, at)) chunk[at] = lf
    yield chunk
  }
}

export async function isUtf8File(descriptor: number, budget: Budget): Promise<boolean> {
  for (let position = 0; ; ) {
    const chunk = chunkAt(descriptor, position)
    if (chunk.length < chunkBytes) return isUtf8(chunk)
    // The last character may be cut, so the next chunk begins with it.
    const lastStart = chunk.findLastIndex((byte) => byte >> 6 !== 0b10)
    if (lastStart <= 0 || !isUtf8(chunk.subarray(0, lastStart))) return false
    position += lastStart
    if (budget.spend()) await budget.pause()
  }
}

/** Any other pattern finds the same lines in cp1252 and its like, so no file need be read twice for it. */
export function reachesPastAscii(pattern: string): boolean {
  return /[^\0-\x7f]|\.|\[(?::?\^|\[:\^)|\\[wWSDpPxuU]/.test(pattern.replace(/\\[\\.[]/g, ''))
}
