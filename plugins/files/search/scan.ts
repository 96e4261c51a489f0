import { errnoOf, isGone } from '#lib/errno'
import type { Folder } from '#lib/no-follow/folder'
import type { Entry } from '#lib/no-follow/openat'
import { type Budget, OverBudget } from '../budget.ts'
import type { Disk, ResolvedPath } from '../disk/disk.ts'
import { explaining } from '../disk/failures.ts'
import type { PathRules } from '../rules/path-rules.ts'
import { childOf } from '../rules/paths.ts'
import type { Skips } from './skips.ts'

/** Each level holds descriptors open. */
const deepest = 200

export interface Scope {
  disk: Disk
  rules: PathRules
  budget: Budget
}

export interface Found extends Entry {
  /** Real and absolute. */
  path: string
  /** From the folder at which the scan began. */
  relative: string
  isSensitive: boolean
  /** Holds it, and is open only during the visit. */
  folder: Folder
}

interface Visitor {
  enters(folder: Found): boolean
  visit(found: Found): unknown
  /** Is told of what is hidden, and of what cannot be read. */
  skips?: Skips
  onHidden?(found: Found): void
}

/** Visits all that is not hidden under a folder, and follows no link. Returns why it missed some, or null. */
export async function scan(
  { disk, rules, budget }: Scope,
  start: ResolvedPath,
  visitor: Visitor,
): Promise<string | null> {
  const classify = rules.classifier()
  let incomplete: string | null = null

  function miss({ path }: Found, why: string | null): void {
    incomplete ??= why
    if (why) visitor.skips?.add('unreadable', rules.nameOf(path))
  }

  async function scanFolder(folder: Folder, prefix: string, depth: number): Promise<void> {
    const folderPath = prefix ? `${start.path}/${prefix}` : start.path
    try {
      for (const { name, kind } of folder.entries()) {
        if (budget.spend(1)) await budget.pause()
        const relative = childOf(prefix, name)
        const visibility = classify(folderPath, name)
        const isSensitive = visibility === 'sensitive'
        const found: Found = { name, kind, relative, path: `${folderPath}/${name}`, isSensitive, folder }
        if (visibility === 'hidden') {
          visitor.skips?.addUnnamed('hidden')
          visitor.onHidden?.(found)
          continue
        }
        try {
          const visiting = visitor.visit(found)
          if (visiting instanceof Promise) await visiting
          if (kind !== 'folder' || !visitor.enters(found)) continue
          if (depth < deepest) await scanFolder(folder.enter(name), relative, depth + 1)
          else miss(found, `Folders more than ${deepest} levels deep were left out.`)
        } catch (error) {
          if (errnoOf(error) === undefined) throw error
          miss(found, whyMissed(error, rules.nameOf(found.path)))
        }
      }
    } finally {
      folder.close()
    }
  }

  try {
    const folder = explaining(start.name, () => disk.openFolder(start.root, start.path))
    await scanFolder(folder, '', 0)
    return incomplete
  } catch (error) {
    return whyStopped(error)
  }
}

/** Null for a file that has merely gone since it was listed. */
function whyMissed(error: unknown, name: string): string | null {
  if (!isGone(error)) return `"${name}" could not be read (${errnoOf(error)}).`
  return name.includes('\uFFFD') ? `"${name}" could not be read, because its name is not UTF-8.` : null
}

/** Rethrows any error but that of a spent budget. */
export function whyStopped(error: unknown): string {
  if (error instanceof OverBudget) return `The scan did not finish: ${error.message}. Search a smaller folder.`
  throw error
}
