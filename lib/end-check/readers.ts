import { finished } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import type { Ends, Verdict } from './formats.ts'

/** Follows a format whose end cannot be told without reading all that comes before it. */
export interface Reader {
  take(chunk: Uint8Array): Promise<void> | void
  judge(ends: Ends): Promise<Verdict> | Verdict
}

export function readerFor(head: string, name: string): Reader | undefined {
  if (head.startsWith('\x1f\x8b')) return gzipReader()
  // Logs and RTF begin with a bracket too.
  if (/^\s*[[{]/.test(head) && /json|\.ipynb\b/i.test(name)) return jsonReader(/jsonl|ndjson/i.test(name))
  return undefined
}

const bgzfEnd = Buffer.from('1f8b08040000000000ff0600424302001b0003000000000000000000', 'hex').toString('latin1')

/** zlib checks each member against its trailer. BGZF, as in BAM, has many members, and an empty one at its end. */
function gzipReader(): Reader {
  const gunzip = createGunzip().resume()
  const verdict = finished(gunzip).then(
    (): Verdict => 'whole',
    (): Verdict => 'cut',
  )
  return {
    take: (chunk) =>
      new Promise((resolve) => {
        if (gunzip.destroyed) return resolve()
        // zlib never calls back for a chunk that it fails on.
        gunzip.once('close', resolve).write(chunk, () => {
          gunzip.off('close', resolve)
          resolve()
        })
      }),
    judge({ head, tail }) {
      gunzip.end()
      return head.startsWith('BC', 12) && !tail.endsWith(bgzfEnd) ? 'cut' : verdict
    },
  }
}

/** Counts brackets in place of parsing, so that a file of any size takes no memory. */
function jsonReader(isLines: boolean): Reader {
  let depth = 0
  let values = 0
  let inString = false
  let isEscaped = false
  return {
    take(chunk) {
      for (const character of Buffer.from(chunk).toString('latin1')) {
        if (isEscaped) isEscaped = false
        else if (character === '"') inString = !inString
        else if (inString) isEscaped = character === '\\'
        else if (character === '{' || character === '[') depth++
        else if ((character === '}' || character === ']') && --depth === 0) values++
      }
    },
    judge() {
      if (depth > 0) return 'cut'
      return values === 1 && !isLines ? 'whole' : 'unknown'
    },
  }
}
