import { mkdir, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { handoutFolder, type Kernels } from 'labhost/plugins/kernel/contract'
import type { Digest } from '#lib/hash'
import { getOrSet } from '#lib/maps'
import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import type { ReplayPlan } from './plan.ts'
import type { Renaming } from './renaming.ts'

export interface Content extends Digest {
  open(): AsyncIterable<Uint8Array>
}

/** Says how two files differ. It never makes them count as the same. */
export type Explain = (name: string, recorded: Digest, replayed: Content) => Promise<string>

const maxComparedBytes = 32 * 2 ** 20
const maxMeasuredBytes = 512 * 2 ** 20
const maxMeasured = 20
const measurable = /\.([ct]sv(\.gz)?|np[yz]|h5(ad|mu)?|hdf5|loom|parquet|png|tiff?|jpe?g)$/i

/** The dates in a PDF, PostScript or SVG file, and the ids that matplotlib draws at random for an SVG. */
const stamps =
  /\/(?:Creation|Mod)Date \([^)]{0,40}\)|%%CreationDate:.*|<dc:date>[^<]{0,40}|(?<=[#"])(?:[pmh]|image)[0-9a-f]{10}\b/g

export function explainer({ crate: { archive }, folders }: ReplayPlan, kernels: Kernels, call: Call): Explain {
  // A file that was saved is an artifact too.
  const explained = new Map<string, Promise<string>>()

  async function explain(name: string, digest: Digest, replayed: Content): Promise<string> {
    const recorded = { ...digest, open: () => archive.content(digest.sha256) }
    const sizes = `It had ${recorded.bytes} bytes, and has ${replayed.bytes}.`
    if (!archive.has(digest.sha256)) return `${sizes} The crate has only its checksum.`
    const [before, after] = [await textOf(recorded), await textOf(replayed)]
    const harmless = before !== undefined && after !== undefined ? harmlessCause(before, after, folders) : undefined
    const isMeasured =
      measurable.test(name) &&
      explained.size <= maxMeasured &&
      Math.max(recorded.bytes, replayed.bytes) <= maxMeasuredBytes
    const detail = harmless ?? (isMeasured ? await measure(kernels, call, name, { recorded, replayed }) : undefined)
    if (detail || before === undefined || after === undefined) return detail ?? sizes
    let same = 0
    while (same < before.length && before[same] === after[same]) same++
    return `${sizes} They part at byte ${same + 1}.`
  }
  return (name, recorded, replayed) =>
    getOrSet(explained, `${recorded.sha256} ${replayed.sha256}`, () => explain(name, recorded, replayed))
}

function harmlessCause(before: string, after: string, folders: Renaming): string | undefined {
  if (before.replace(stamps, '') === after.replace(stamps, '')) return 'Only its embedded dates or random ids differ.'
  return before === folders.toRecorded(after) ? "Only the workspace's path, which it spells out, differs." : undefined
}

/** In the kernel, which has the libraries that wrote them, and a sandbox for what a stranger's file may do to those. */
async function measure(
  kernels: Kernels,
  call: Call,
  name: string,
  contents: Record<string, Content>,
): Promise<string | undefined> {
  const folder = join(handoutFolder(call.session), 'compared')
  try {
    await mkdir(folder, { recursive: true })
    for (const [side, { open }] of Object.entries(contents)) await writeFile(join(folder, side), open())
    const paths = Object.fromEntries(Object.keys(contents).map((side) => [side, join(folder, side)]))
    const { detail } = await kernels.inspect(call, { topic: 'difference', arguments: { name, ...paths } })
    return typeof detail === 'string' ? clip(detail, 400) : undefined
  } catch {
    // Then their bytes are all that can be compared.
    return undefined
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** One character for each byte. Undefined for a file that is too large. */
async function textOf({ open, bytes }: Content): Promise<string | undefined> {
  const chunks: Uint8Array[] = []
  let size = 0
  // A crate's word on the size is not taken.
  for await (const chunk of bytes > maxComparedBytes ? [] : open()) {
    chunks.push(chunk)
    size += chunk.length
    if (size > maxComparedBytes) break
  }
  return Math.max(bytes, size) > maxComparedBytes ? undefined : Buffer.concat(chunks).toString('latin1')
}
