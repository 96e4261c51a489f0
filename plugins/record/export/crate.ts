import { type PassThrough, Readable } from 'node:stream'
import { lockFiles } from 'labhost/plugins/environments/contract'
import { ZipFile } from 'yazl'
import { type Chunks, type Digest, Hasher } from '#lib/hash'
import { stringifyJson } from '#lib/json'
import { type Call, HostError } from '#sdk'
import { maxDocumentBytes, maxEntries, names, type TapeEntry, tapeEntryName } from '../format.ts'
import type { ExportRequest } from '../methods.ts'
import type { Context } from '../needs.ts'
import { entryAt, entryIds } from '../store.ts'
import { CrateBuilder } from './crate-builder.ts'
import { CrateFiles } from './crate-files.ts'
import type { History } from './history.ts'
import { describeCrate, type Packed } from './metadata.ts'
import { notebookOf } from './notebook.ts'
import { packagesOf } from './packages.ts'
import { Sources } from './sources.ts'
import { statementsAmong } from './statements.ts'

interface Item extends Omit<Packed, keyof Digest>, Partial<Digest> {
  open(): Chunks
}

/** Larger data is mostly compressed already, and trying again takes a minute for each gigabyte. */
const maxCompressedBytes = 64 * 2 ** 20

const json = (value: unknown): Uint8Array[] => [Buffer.from(`${stringifyJson(value, undefined, 1)}\n`)]

/** The session as a zipped RO-Crate. Nothing is held in memory but one cell, call or chunk at a time. */
export async function crateOf(
  context: Context,
  call: Call,
  history: History,
  { with_mounts, with_packages }: ExportRequest,
): Promise<AsyncIterable<Uint8Array>> {
  const { db } = context
  const { session } = call
  const callIds = entryIds(db, session, 'call').filter(
    (id) => !history.slice || isInSlice(history, entryAt<'call'>(db, id)),
  )
  const crateFiles = new CrateFiles(context, call, history)
  const manifest = await new CrateBuilder(context, call, history, crateFiles, with_mounts).manifest(callIds)
  const packages = await packagesOf(context, call, history, with_packages ? manifest.locks : [])
  manifest.packed = packages.plans

  // A short secret could be guessed from the digest of its variable.
  const withDigests = !history.hasSuspects && !crateFiles.hadCredentials
  const details = {
    python: manifest.environment?.python,
    statementsOf: (cellId: string) => history.masked(statementsAmong(history.stepsOf(cellId), withDigests)),
  }
  const notebooks = [...new Set([session.id, ...history.frameIds])].map((frameId) => ({
    entry: frameId === session.id ? names.notebook : `agents/${frameId}.ipynb`,
    description: frameId === session.id ? "The session's cells" : "A child agent's cells",
    contentType: 'application/x-ipynb+json',
    open: () => notebookOf(history, frameId, details),
  }))
  const locks = manifest.locks.slice(0, 1).flatMap((lock) =>
    Object.entries(lockFiles(lock)).map(([entry, text]) => ({
      entry,
      description: "The last kernel's packages, for other tools",
      contentType: entry.endsWith('.txt') ? 'text/plain' : 'application/yaml',
      open: () => [Buffer.from(text)],
    })),
  )
  const sources = new Sources()
  const calls = callIds.map((id, index) => ({
    entry: tapeEntryName(index),
    description: 'A call that reached outside, and its answer',
    contentType: 'application/json',
    open: () => json(sources.note(history.masked(entryAt<'call'>(db, id)))),
  }))
  const index = {
    entry: names.manifest,
    description: 'What a replay needs: inputs, results, locks and the order of the tape',
    contentType: 'application/json',
    open: () => json({ ...manifest, gaps: [...history.gaps] }),
  }
  const items: Item[] = [...notebooks, index, ...locks, ...calls, ...crateFiles.byChecksum.values(), ...packages.files]
  if (items.length + 2 > maxEntries)
    throw new HostError('too_large', `A crate holds at most ${maxEntries} files, and this would have ${items.length}.`)

  const packed: Packed[] = []
  const metadata = {
    entry: names.metadata,
    description: '',
    open: () => json(describeCrate(manifest, history, packed, sources)),
  }
  const sums = (): Uint8Array[] => packed.map(({ sha256, entry }) => Buffer.from(`${sha256}  ${entry}\n`))
  return zipOf([...items, metadata, { entry: names.checksums, description: '', open: sums }], (each) => {
    packed.push(each)
    if (each.entry === names.notebook && each.bytes > maxDocumentBytes)
      history.gaps.add(`The notebook is over ${maxDocumentBytes} bytes, which is more than a replay reads.`)
  })
}

function isInSlice(history: History, { cell_id, call_id = '', method }: TapeEntry): boolean {
  return history
    .stepsOf(cell_id ?? '')
    .some(({ taped, calls }) => (call_id ? taped?.includes(call_id) : calls.includes(method)))
}

/** Each item is opened only when the one before it has been packed. */
function zipOf(items: Item[], onPacked: (packed: Packed) => void): AsyncIterable<Uint8Array> {
  const zip = new ZipFile()
  const output = zip.outputStream as PassThrough
  const fail = (error: Error): void => void output.destroy(error)

  async function* measured({ open, sha256: expected, ...item }: Item): AsyncIterable<Uint8Array> {
    const hasher = new Hasher()
    yield* hasher.through(open())
    const { sha256, bytes } = hasher.digest()
    if (sha256 !== (expected ?? sha256))
      throw new HostError('conflict', `${item.description} changed during the export. Try again.`)
    onPacked({ ...item, sha256, bytes })
  }

  async function* chunks(): AsyncIterable<Uint8Array> {
    let current: Readable | undefined
    zip.on('error', fail)
    for (const item of items) {
      const compress = (item.bytes ?? 0) <= maxCompressedBytes && !item.entry.startsWith('packages/')
      zip.addReadStreamLazy(item.entry, { compress }, (give) => {
        current = Readable.from(measured(item), { objectMode: false }).on('error', fail)
        give(null, current)
      })
    }
    zip.end()
    try {
      yield* output
    } finally {
      current?.destroy()
    }
  }
  return chunks()
}
