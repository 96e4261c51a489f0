export type Mask = (text: string) => string

/** Enough for the longest credential to be seen whole, wherever a chunk ends. */
const overlapBytes = 2 ** 16
const stepBytes = 2 ** 18
/** Shared, since nothing waits while it is in use. No text outlives a step either, which keeps the heap small. */
const window = Buffer.allocUnsafeSlow(overlapBytes + stepBytes)

const entities: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" }
const anyEntity = new RegExp(Object.keys(entities).join('|'), 'g')

/** Watches a file's bytes for a secret. Such a file is withheld whole, since masking would change its checksum. */
export class SecretScanner {
  found = false
  readonly #mask: Mask
  #tail = Buffer.alloc(0)

  constructor(mask: Mask) {
    this.#mask = mask
  }

  add(chunk: Uint8Array): void {
    for (let start = 0; start < chunk.length && !this.found; start += stepBytes) {
      const end = copyWithoutZeros(chunk.subarray(start, start + stepBytes), this.#tail.copy(window))
      const text = window.toString('utf8', 0, end)
      // A workbook's cells are XML.
      const unescaped = text.replace(anyEntity, (entity) => entities[entity] ?? entity)
      this.found = this.#mask(text) !== text || (unescaped !== text && this.#mask(unescaped) !== unescaped)
      this.#tail = Buffer.from(window.subarray(Math.max(0, end - overlapBytes), end))
    }
  }
}

/** NumPy stores text as UTF-32, and Windows often as UTF-16. Without their zeros, a key reads the same in both. */
function copyWithoutZeros(bytes: Uint8Array, offset: number): number {
  let end = offset
  for (let index = 0; index < bytes.length; index++) if (bytes[index]) window[end++] = bytes[index] as number
  return end
}
