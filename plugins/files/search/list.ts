import type { Call } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import { Budget } from '../budget.ts'
import type { Context } from '../context.ts'
import type { Disk, ResolvedPath } from '../disk/disk.ts'
import { refusal } from '../disk/failures.ts'
import type { Input, Output } from '../methods.ts'
import { Smallest } from './collection.ts'
import { destination, skipIfWanted, statsOf } from './links.ts'
import { Glob, splitAtWildcard } from './pattern.ts'
import { type Found, scan } from './scan.ts'
import { Skips } from './skips.ts'

export async function listDir(context: Context, input: Input<'listDir'>, call: Call): Promise<Output<'listDir'>> {
  const { checker, disk, options } = context
  const { target, rules } = await checker.admit(call, input.path, 'list')
  requireFolder(disk, target)
  const scope = { disk, rules, budget: new Budget(options, call.signal) }
  const first = new Smallest<Found>(options.listEntries)
  const skips = new Skips()
  const incomplete = await scan(scope, target, {
    skips,
    enters: () => false,
    visit: (found) =>
      destination(scope, found) === 'hidden' ? skips.addUnnamed('hidden') : first.offer(found.name, found),
  })
  const entries = first.items().map((found) => {
    const stats = statsOf(scope, found)
    const is_dir = stats?.isDirectory() ?? found.kind === 'folder'
    return {
      name: found.name,
      path: rules.nameOf(found.path),
      is_dir,
      size_bytes: stats?.isFile() ? stats.size : null,
    }
  })
  return { entries, ...skips.report(call, 'list_dir', entries.length, first.offered, incomplete) }
}

/** Where a glob starts. The folders that its pattern spells out are a path like any other, under the same rules. */
export function globFolder({ pattern, path }: Input<'glob'>): string {
  const { folder } = splitAtWildcard(pattern)
  if (!folder) return path ?? '.'
  return path === undefined || /^~?\//.test(folder) ? folder : `${path}/${folder}`
}

export async function glob(context: Context, input: Input<'glob'>, call: Call): Promise<Output<'glob'>> {
  const { checker, disk, options } = context
  const pattern = new Glob(splitAtWildcard(input.pattern).rest)
  const { target, rules } = await checker.admit(call, globFolder(input), 'list')
  if (input.path !== undefined) requireFolder(disk, rules.admit(input.path, 'read'))
  const scope = { disk, rules, budget: new Budget(options, call.signal) }
  const first = new Smallest<string>(options.listEntries)
  const skips = new Skips()
  // A folder that only the pattern names need not exist.
  const incomplete = await scan(scope, target, {
    skips,
    enters: ({ relative }) => pattern.reachesInto(relative),
    visit(found) {
      const isFile = found.kind === 'file' || (found.kind === 'link' && statsOf(scope, found)?.isFile())
      if (!isFile) skipIfWanted(scope, found, pattern, skips)
      else if (pattern.matches(found.relative)) first.offer(found.path, rules.nameOf(found.path))
    },
  }).catch(nullIf('not_found'))
  const matches = first.items()
  return { matches, ...skips.report(call, 'glob', matches.length, first.offered, incomplete) }
}

function requireFolder(disk: Disk, target: ResolvedPath): void {
  if (!disk.stat(target).isDirectory()) throw refusal('invalid_input', target.name, 'is not a folder.')
}
