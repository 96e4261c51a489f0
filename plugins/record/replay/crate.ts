import { filesOf } from 'labhost/plugins/environments/contract'
import { parseJson } from '#lib/json'
import { getOrSet } from '#lib/maps'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { messageOf, z } from '#sdk'
import { CellFacts, formatVersion, Manifest, names, TapeEntry } from '../format.ts'
import { lockOfVersions } from '../locks.ts'
import { Archive, refusal } from './archive.ts'
import { printedIn } from './printed.ts'

const Notebook = z.object({
  cells: z.array(
    z.object({
      cell_type: z.string(),
      id: z.string().max(100),
      source: z.union([z.string(), z.array(z.string())]),
      outputs: z.array(z.unknown()).default([]),
      // A cell that was added by hand is expected to succeed, in the kernel of the one before.
      metadata: z.object({ labhost: CellFacts.optional() }),
    }),
  ),
})

export interface RecordedCell extends Partial<CellFacts> {
  id: string
  code: string
  printed: string
}

/** A crate that has been verified, and whose documents are well formed. */
export interface Crate {
  archive: Archive
  manifest: Manifest
  cells: RecordedCell[]
  /** The tape's entries for the calls of the session's own kernel, by cell. Those between cells are under null. */
  tape: Map<string | null, string[]>
  /** The methods that those call, with their parameters. */
  methods: Map<string, string[]>
}

/** Far more than a host call's input may have, and far less than would overflow the stack. */
const maxDepth = 600
const maxMethods = 2000

export async function openCrate(file: string, maxBytes: number): Promise<Crate> {
  const archive = await Archive.open(file, maxBytes)
  try {
    const manifest = readManifest(await archive.text(names.manifest))
    const cells = readCells(await archive.text(names.notebook), inCrate(names.notebook))
    refuseOutsidePaths([...manifest.inputs, ...manifest.outputs, ...manifest.folders], manifest)
    const absent = manifest.packed.flatMap(filesOf).find(({ sha256 }) => !archive.has(sha256))
    if (absent) throw refusal(`it lacks its package ${absent.name}.`)
    const crate: Crate = { archive, manifest, cells, tape: new Map(), methods: new Map() }
    for (const name of new Set(manifest.tape)) {
      const { caller, cell_id, method, parameters, files } = await readEntry(archive, name)
      if (caller !== 'kernel') continue
      refuseOutsidePaths(files, manifest)
      getOrSet(crate.tape, cell_id, () => []).push(name)
      if (crate.methods.set(method, parameters).size > maxMethods) throw refusal(`it calls over ${maxMethods} methods.`)
    }
    return crate
  } catch (error) {
    archive.close()
    throw error
  }
}

export async function readEntry(archive: Archive, name: string): Promise<TapeEntry> {
  return read(await archive.text(name), TapeEntry, inCrate(name))
}

export function readCells(text: string, fail: (problem: string) => Error): RecordedCell[] {
  return read(text, Notebook, fail)
    .cells.filter(({ cell_type }) => cell_type === 'code')
    .map(({ id, source, outputs, metadata }) => ({
      id,
      code: [source].flat().join(''),
      printed: printedIn(outputs),
      ...metadata.labhost,
    }))
}

function readManifest(text: string): Manifest {
  const { format } = read(text, z.object({ format: z.int() }), inCrate(names.manifest))
  if (format > formatVersion)
    throw refusal(`it has format ${format}, and this labhost reads up to ${formatVersion}. Use a newer labhost.`)
  const manifest = read(text, Manifest, inCrate(names.manifest))
  if (manifest.kernels.some(({ lock }) => lock >= manifest.locks.length))
    throw refusal('a kernel names a lock that it lacks.')
  const lock = format === 1 && manifest.environment && lockOfVersions(manifest.environment)
  return lock ? { ...manifest, locks: [lock], kernels: [{ generation: 0, lock: 0, seeds: null }] } : manifest
}

function refuseOutsidePaths(files: { path: string }[], { session }: Manifest): void {
  const isMounted = (path: string): boolean => session.mounts.some((mount) => isWithin(path, mount.path))
  const outside = files.find(({ path }) => path.startsWith('/') && !isMounted(path))
  if (outside)
    throw refusal(`it would write ${JSON.stringify(clip(outside.path, 200))}, outside its workspace and mounts.`)
}

function inCrate(name: string): (problem: string) => Error {
  return (problem) => refusal(`${JSON.stringify(clip(name, 200))} ${problem}`)
}

function read<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
  fail: (problem: string) => Error,
): z.output<Schema> {
  let value: unknown
  try {
    value = parseJson(text.replace(/^\uFEFF/, ''))
  } catch (error) {
    throw fail(`is not JSON: ${clip(messageOf(error), 200)}`)
  }
  if (isDeeperThan(value, maxDepth)) throw fail(`is nested more than ${maxDepth} levels deep.`)
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw fail(`is malformed at ${clip(issue?.path.join('.') || 'its top', 200)}: ${clip(issue?.message ?? '', 200)}.`)
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(child, depth - 1))
}
