// Reads what is installed from its metadata, which is far quicker than asking Python. A cell may have written any of it.

import { hash } from 'node:crypto'
import { type Dirent, existsSync, readdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { withoutLogin } from 'labhost/plugins/sandbox/contract'
import { readSmallFile } from '#lib/no-follow/file'
import { orElse } from '#lib/or-else'
import { MiB } from '#lib/quantities'
import { makeFolder, replaceFile, z } from '#sdk'
import { CondaPackage, PythonPackage, withLeaves } from './lock.ts'

const metadataFolder = /^([\w.]{1,200})-(\d[^-]{0,199})(?:-py[\d.]+)?\.(?:dist|egg)-info$/
/** What an installer adds, or writes in its own way. */
const notFromWheel = /^"?(\.\.\/|\/)|\.dist-info\/(INSTALLER|REQUESTED|RECORD|direct_url\.json|uv_\w+\.json),|\.pyc,/

export const CondaRecord = CondaPackage.omit({ is_leaf: true }).extend({
  url: z.string().transform(withoutLogin).pipe(CondaPackage.shape.url),
  depends: z.array(z.string()).default([]),
})

export function canonicalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-')
}

/** From the name of its folder of metadata. */
export function packageNamedBy(folder: string): { name: string; version: string } | undefined {
  const [, name, version = ''] = metadataFolder.exec(folder) ?? []
  return name ? { name: canonicalName(name), version } : undefined
}

export function pythonPackagesIn(folder: string, cacheDir: string): PythonPackage[] {
  const isCondas = existsSync(join(folder, '../../../conda-meta'))
  return remembered(folder, cacheDir, PythonPackage, (entries) =>
    entries.flatMap((entry) => {
      const named = packageNamedBy(entry.name)
      if (!named || entry.isSymbolicLink()) return []
      const text = (file: string): string | undefined =>
        readSmallFile(join(folder, entry.name, file), 64 * MiB)?.toString()
      const record = text('RECORD')
        ?.split(/\r?\n/)
        .filter((line) => line && !notFromWheel.test(line))
      const origin = text('direct_url.json')
      // conda's builders use pip, and leave the address of their own folder.
      const isByHand =
        /^(pip|uv)\b/.test(text('INSTALLER') ?? '') && !/feedstock_root|conda-bld|croot/.test(origin ?? '')
      const source = isCondas && !isByHand ? 'conda' : origin === undefined ? 'index' : 'local'
      const contents_sha256 = record ? hash('sha256', record.sort().join('\n')) : null
      return PythonPackage.safeParse({ ...named, source, sha256: null, contents_sha256 }).data ?? []
    }),
  )
}

/** Of an environment that the user's own conda made. */
export function condaPackagesIn(prefix: string, cacheDir: string): CondaPackage[] {
  const folder = join(prefix, 'conda-meta')
  const recordIn = ({ name }: Dirent): unknown => JSON.parse(String(readSmallFile(join(folder, name), 256 * MiB)))
  return remembered(folder, cacheDir, CondaPackage, (entries) =>
    withLeaves(entries.flatMap((entry) => orElse(() => CondaRecord.parse(recordIn(entry))) ?? [])),
  )
}

/** A large installation takes a second to read, and each kernel's start needs it. Any install changes its folder. */
function remembered<Item extends z.ZodType>(
  folder: string,
  cacheDir: string,
  item: Item,
  read: (entries: Dirent[]) => z.output<Item>[],
): z.output<Item>[] {
  const stats = orElse(() => statSync(folder, { bigint: true }))
  if (!stats?.isDirectory()) return []
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
  if (entries.length < 20) return read(entries)

  const stamp = `${stats.ino}:${stats.ctimeNs}`
  const file = join(cacheDir, 'installed', `${hash('sha256', folder).slice(0, 24)}.json`)
  const Known = z.object({ stamp: z.literal(stamp), items: z.array(item) })
  const known = orElse(() => Known.parse(JSON.parse(String(readSmallFile(file, 16 * MiB)))))
  if (known) return known.items
  const items = read(entries)
  // An install that is under way may have made a package's folder, and not yet filled it.
  if (Date.now() - Number(stats.ctimeMs) < 60_000) return items
  orElse(() => {
    makeFolder(dirname(file))
    replaceFile(file, JSON.stringify({ stamp, items }))
  })
  return items
}
