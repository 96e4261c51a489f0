interface Readable {
  read(into: Buffer, offset: number, length: number, position: number): Promise<{ bytesRead: number }>
}

const chunkBytes = 256 * 1024

export interface Decoded {
  /** Exactly as stored, with any byte order mark. */
  text: string
  scannedBytes: number
  isWhole: boolean
}

/** The text at the start of a file, or undefined as soon as it proves not to be UTF-8 text. */
export async function decode(file: Readable, size: number, mostBytes: number): Promise<Decoded | undefined> {
  const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
  const wanted = Math.min(size, mostBytes)
  const buffer = Buffer.allocUnsafe(Math.min(wanted, chunkBytes))
  const isWhole = size <= mostBytes
  let text = ''
  let scannedBytes = 0
  for (let isLast = wanted === 0; !isLast; ) {
    const length = Math.min(buffer.length, wanted - scannedBytes)
    const { bytesRead } = await file.read(buffer, 0, length, scannedBytes)
    const chunk = buffer.subarray(0, bytesRead)
    scannedBytes += bytesRead
    isLast = bytesRead === 0 || scannedBytes === wanted
    if (chunk.includes(0)) return undefined
    try {
      // A limit may fall inside a character, which is no fault of the file.
      text += decoder.decode(chunk, { stream: !(isLast && isWhole) })
    } catch {
      return undefined
    }
  }
  return { text, scannedBytes, isWhole }
}

/** The first line end in a text. A bare CR counts only where there is no LF, since progress bars use it too. */
export function lineEndOf(text: string): string | undefined {
  const first = text.indexOf('\n')
  if (first < 0) return text.includes('\r') ? '\r' : undefined
  return text[first - 1] === '\r' ? '\r\n' : '\n'
}

export function withPlainLineEnds(text: string): string {
  return text.replaceAll(lineEndOf(text) === '\r' ? '\r' : '\r\n', '\n')
}
