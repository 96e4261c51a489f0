import { existsSync } from 'node:fs'
import { chmod, readdir, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { syncToDisk } from './sync.ts'

/** Removes a folder that cells have written in. They can leave read-only ones there, as Go's module cache does. */
export async function removeFolder(folder: string): Promise<void> {
  if (!existsSync(folder)) return
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 })
  await remove().catch(() => unlock(folder).then(remove))
  syncToDisk(dirname(folder))
}

async function unlock(folder: string): Promise<void> {
  // What stays locked is reported by the removal that follows.
  await chmod(folder, 0o700).catch(() => {})
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => []))
    if (entry.isDirectory()) await unlock(`${folder}/${entry.name}`)
}
