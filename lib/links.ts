import { lstatSync, readlinkSync, type Stats } from 'node:fs'
import { join } from 'node:path'

export interface Link {
  path: string
  target: string
}

const maxLinks = 40

/** Where a path really leads and the links on the way, or null if it leads nowhere. */
export function follow(path: string): { real: string; stats: Stats; links: Link[] } | null {
  const links: Link[] = []
  const parts = path.split('/')
  let real = '/'
  try {
    for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
      const next = join(real, part)
      if (!lstatSync(next).isSymbolicLink()) {
        real = next
        continue
      }
      const target = readlinkSync(next)
      if (links.push({ path: next, target }) > maxLinks) return null
      parts.unshift(...target.split('/'))
      if (target.startsWith('/')) real = '/'
    }
    return { real, stats: lstatSync(real), links }
  } catch {
    return null
  }
}
