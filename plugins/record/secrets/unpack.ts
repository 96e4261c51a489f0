// Members are found by their headers, wherever those stand, and not through an archive's index. So a tar or a
// stored zip needs no parser, a zip inside a stream needs no seeking, and one that is cut short is read to its end.
import { constants, createInflateRaw, type InflateRaw } from 'node:zlib'
import { ByteReader } from './byte-reader.ts'

export interface Listener {
  member(): void
  /** `what` completes "It holds …". */
  cannotOpen(what: string): void
}

/** SearchStopped bytes read as Latin-1. Each is exact enough that random data matches less than once in 40 GB. */
const signatures = {
  gzip: String.raw`\x1f\x8b\x08[\0-\x1f].{4}[\0-\x08][\0-\x13\xff]`,
  zip: String.raw`PK\x03\x04[\0-\x3f][\0-\x13].{3}\0`,
  bzip2: 'BZh[1-9]1AY&SY',
  xz: String.raw`\xfd7zXZ\0\0`,
  // Parquet has frames of it inside, but only a file, alone or in a tar, is an archive.
  zstd: String.raw`(?:^|\0{8})\x28\xb5\x2f\xfd[\0\x04\x20\x24\x60\x64\x80\x84\xa0\xa4]`,
  sevenZip: String.raw`7z\xbc\xaf\x27\x1c\0[\x02-\x04]`,
  rar: String.raw`Rar!\x1a\x07[\0\x01]`,
}
const anySignature = new RegExp(
  Object.values(signatures)
    .map((source) => `(${source})`)
    .join('|'),
  's',
)
const formats = Object.keys(signatures)
/** No signature is longer, nor is the fixed part of a header. */
const headerBytes = 30

/** What the gzip and zip members in a stream hold, one after another, as bgzip's blocks must be read. */
export async function* unpack(chunks: AsyncIterable<Uint8Array>, listener: Listener): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(chunks)
  for (let format = await seekSignature(reader); format; format = await seekSignature(reader)) {
    const header = Buffer.concat([await reader.peek(headerBytes)], headerBytes)
    if (format === 'gzip') {
      await skipGzipHeader(reader, header)
    } else if (format === 'zip') {
      if (!(await entersDeflatedEntry(reader, header, listener))) continue
    } else {
      listener.cannotOpen(`${format === 'sevenZip' ? '7z' : format} data`)
      await reader.skip(1)
      continue
    }
    listener.member()
    yield* inflate(reader, listener)
  }
}

async function seekSignature(reader: ByteReader): Promise<string | undefined> {
  for (;;) {
    const piece = await reader.peek(2 * headerBytes)
    const match = anySignature.exec(piece.toString('latin1'))
    if (match) {
      await reader.skip(match.index)
      return formats.find((_, index) => match[index + 1])
    }
    if (piece.length < 2 * headerBytes) return undefined
    await reader.skip(piece.length - headerBytes)
  }
}

/** RFC 1952, section 2.3. */
async function skipGzipHeader(reader: ByteReader, header: Buffer): Promise<void> {
  const [hasChecksum, hasExtra, hasName, hasComment] = [2, 4, 8, 16].map((flag) => header.readUInt8(3) & flag)
  await reader.skip(hasExtra ? 12 + header.readUInt16LE(10) : 10)
  if (hasName) await reader.skipPast(0)
  if (hasComment) await reader.skipPast(0)
  if (hasChecksum) await reader.skip(2)
}

/** PKWARE's APPNOTE, section 4.3.7. A stored entry needs no opening. */
async function entersDeflatedEntry(reader: ByteReader, header: Buffer, listener: Listener): Promise<boolean> {
  const [stored, deflated] = [0, 8]
  const [isEncrypted, method] = [header.readUInt16LE(6) & 1, header.readUInt16LE(8)]
  await reader.skip(headerBytes + header.readUInt16LE(26) + header.readUInt16LE(28))
  if (isEncrypted) listener.cannotOpen('an encrypted zip entry')
  else if (method !== stored && method !== deflated) listener.cannotOpen(`a zip entry packed by method ${method}`)
  return !isEncrypted && method === deflated
}

async function* inflate(reader: ByteReader, listener: Listener): AsyncGenerator<Uint8Array> {
  const inflater = createInflateRaw({ chunkSize: 2 ** 17, finishFlush: constants.Z_SYNC_FLUSH })
  const feeding = feed(inflater, reader)
  // Its failure is thrown below, unless the search has stopped by then.
  feeding.catch(() => inflater.destroy())
  try {
    yield* inflater
  } catch {
    listener.cannotOpen('damaged compressed data')
  }
  await feeding
}

/** A deflate stream marks its own end, and the reader is left just after that. */
async function feed(inflater: InflateRaw, reader: ByteReader): Promise<void> {
  while (!inflater.destroyed) {
    const piece = await reader.peek()
    if (piece.length === 0) return void inflater.end()
    const before = inflater.bytesWritten
    // After bad data, zlib never calls back.
    await new Promise<void>((resolve) => {
      inflater.once('close', resolve)
      inflater.write(piece, () => {
        inflater.off('close', resolve)
        resolve()
      })
    })
    const used = inflater.bytesWritten - before
    await reader.skip(used)
    if (used < piece.length) return
  }
}
