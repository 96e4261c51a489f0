// Finds the data that a crate only cites, among what the reviewer has mounted.

import { createReadStream, statSync } from 'node:fs'
import { basename, join, relative } from 'node:path'
import { digestOf } from '#lib/hash'
import { getOrSet } from '#lib/maps'
import { orElse } from '#lib/or-else'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import type { Input } from '../format.ts'
import type { Crate } from './crate.ts'

export interface MountedData {
  /** By the recorded path, each mount that one of the reviewer's can stand for as it is. The others' files are copied. */
  inPlace: Map<string, string>
  missing: string[]
}

const maxNamed = 10

/** A file may lie where it did in its mount, or straight in a folder, or be mounted by itself under any name. */
export async function findCited(
  { archive, manifest }: Crate,
  given: readonly string[],
  signal?: AbortSignal,
): Promise<MountedData> {
  const { mounts } = manifest.session
  const checksums = new Map<string, Promise<string | undefined>>()
  async function has(path: string, { sha256, bytes }: Input): Promise<boolean> {
    const stats = orElse(() => statSync(path))
    const hash = () =>
      digestOf(createReadStream(path, { highWaterMark: 2 ** 20 }), { signal }).then(
        (digest) => digest.sha256,
        () => undefined,
      )
    return stats?.isFile() === true && stats.size === bytes && (await getOrSet(checksums, path, hash)) === sha256
  }

  const cited = manifest.inputs.filter(({ is_cited, path }) => is_cited && path.startsWith('/'))
  const missing: string[] = []
  for (const input of cited) {
    const within = mounts.flatMap(({ path }) => (isWithin(input.path, path) ? relative(path, input.path) : []))
    const named = given.flatMap((root) => [...within, basename(input.path)].map((name) => join(root, name)))
    for (const path of [...named, ...given])
      if (!archive.has(input.sha256) && (await has(path, input))) archive.supplied.set(input.sha256, path)
    if (archive.has(input.sha256)) continue
    const other = named.find((path) => orElse(() => statSync(path).isFile()))
    const remedy = other ? `${other} has other bytes.` : 'Give it, or its folder, with --mount.'
    missing.push(
      `The mounted file "${clip(input.path, 300)}" (${input.bytes} bytes, SHA-256 ${input.sha256}). ${remedy}`,
    )
  }

  const inPlace = new Map<string, string>()
  for (const { path } of mounts) {
    const inputs = manifest.inputs.filter((input) => isWithin(input.path, path))
    if (inputs.length === 0 || manifest.outputs.some((output) => isWithin(output.path, path))) continue
    for (const root of given) {
      let isWhole = !inPlace.has(path)
      for (const input of inputs) isWhole &&= await has(join(root, relative(path, input.path)), input)
      if (isWhole) inPlace.set(path, root)
    }
  }
  const more = missing.length > maxNamed ? [`${missing.length - maxNamed} more mounted files.`] : []
  return { inPlace, missing: [...missing.slice(0, maxNamed), ...more] }
}
