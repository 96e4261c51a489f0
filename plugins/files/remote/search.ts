// list_dir, glob and grep on a target. What is found there is judged here.

import type { Stats } from 'node:fs'
import { isPlainFile } from '#lib/no-follow/file'
import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import { requirePlainFile } from '../disk/disk.ts'
import { refusal } from '../disk/failures.ts'
import type { Input, Output } from '../methods.ts'
import type { Checked } from '../rules/checker.ts'
import { compare } from '../search/collection.ts'
import { includeGlob, tellWithheld } from '../search/grep.ts'
import { globFolder } from '../search/list.ts'
import { Glob, splitAtWildcard } from '../search/pattern.ts'
import { Skips } from '../search/skips.ts'
import type { RemoteFiles } from './files.ts'
import type { RemoteRules } from './rules.ts'

interface Listing {
  /** Sorted. */
  found: { relative: string; path: string; name: string; stats: Stats }[]
  skips: Skips
  incomplete: string | null
}

const anyDepth = Number.MAX_SAFE_INTEGER
const mostNamed = 20

export async function listDir(files: RemoteFiles, input: Input<'listDir'>, call: Call): Promise<Output<'listDir'>> {
  const checked = await files.checker.admit(call, input.path, 'list')
  await requireFolder(files, call, checked)
  const { found, skips, incomplete } = await list(files, call, checked, 1)
  const entries = found.slice(0, files.options.listEntries).map(({ relative, name, stats }) => ({
    name: relative,
    path: name,
    is_dir: stats.isDirectory(),
    size_bytes: stats.isFile() ? stats.size : null,
  }))
  return { entries, ...skips.report(call, 'list_dir', entries.length, found.length, incomplete) }
}

export async function glob(files: RemoteFiles, input: Input<'glob'>, call: Call): Promise<Output<'glob'>> {
  const pattern = new Glob(splitAtWildcard(input.pattern).rest)
  const checked = await files.checker.admit(call, globFolder(input), 'list')
  if (input.path !== undefined) await requireFolder(files, call, await files.checker.admit(call, input.path, 'list'))
  const depths = pattern.alternatives.map((each) => (each.includes('**') ? anyDepth : each.split('/').length))
  // A folder that only the pattern names need not exist.
  const listing = await list(files, call, checked, Math.max(...depths)).catch(nullIf('not_found'))
  const { found, skips, incomplete } = listing ?? { found: [], skips: new Skips(), incomplete: null }
  const all = filesAmong(found, pattern, skips).map(({ name }) => name)
  const matches = all.slice(0, files.options.listEntries)
  return { matches, ...skips.report(call, 'glob', matches.length, all.length, incomplete) }
}

export async function grep(files: RemoteFiles, input: Input<'grep'>, call: Call): Promise<Output<'grep'>> {
  const { grepHits: max_hits, scanSeconds: seconds, hitChars } = files.options
  const checked = await files.checker.admit(call, input.path ?? '.', 'search')
  const { target, rules } = checked
  const { stats } = await files.onDisk(call, target.name, (disk) => disk.look(target))
  if (!stats.isDirectory()) requirePlainFile(stats, target.name)
  const { found, skips, incomplete } = stats.isDirectory()
    ? await list(files, call, checked, anyDepth)
    : { found: [{ ...target, relative: '', stats }], skips: new Skips(), incomplete: null }

  const [paths, withheld] = [[] as string[], [] as string[]]
  for (const { path, name, stats: each } of filesAmong(
    found,
    stats.isDirectory() ? includeGlob(input) : undefined,
    skips,
  )) {
    if (!isPlainFile(each)) skips.add('hard_link', name)
    else if (target.sensitiveAs || !rules.isSensitive(path)) paths.push(path)
    else {
      skips.addUnnamed('sensitive')
      if (withheld.length < mostNamed) withheld.push(name)
    }
  }
  const search = { pattern: input.pattern, max_hits, seconds }
  const result = await files.onDisk(call, target.name, (disk) => disk.grep(target.root, paths, search))
  if (!stats.isDirectory() && result.binary.length > 0)
    throw refusal('failed', target.name, 'is binary, and grep searches only text.')
  for (const reason of ['binary', 'unreadable'] as const)
    for (const path of result[reason]) skips.add(reason, rules.nameOf(path))
  tellWithheld(call, withheld)
  const matches = result.hits.map(([path, line, text]) => ({
    file: rules.nameOf(path),
    line,
    text: clip(text, hitChars),
  }))
  const cut = result.is_whole ? incomplete : `The search stopped after ${seconds} s (the option files.scanSeconds).`
  return {
    matches,
    ...skips.report(call, 'grep', matches.length, result.total, cut),
    ...(withheld.length > 0 && { withheld }),
  }
}

async function list(
  files: RemoteFiles,
  call: Call,
  { target, rules }: Checked<RemoteRules>,
  depth: number,
): Promise<Listing> {
  const { entries, unreadable, incomplete } = await files.scan(call, target, depth)
  const [skips, hidden, found] = [new Skips(), new Set<string>(), [] as Listing['found']]
  for (const { path: relative, stats } of entries) {
    const path = `${target.path}/${relative}`
    const isInHidden = hidden.has(path.slice(0, path.lastIndexOf('/')))
    if (isInHidden || rules.hides(path)) hidden.add(path)
    else found.push({ relative, path, name: rules.nameOf(path), stats })
    if (!isInHidden && hidden.has(path)) skips.addUnnamed('hidden')
  }
  for (const path of unreadable.map((relative) => `${target.path}/${relative}`))
    if (!hidden.has(path)) skips.add('unreadable', rules.nameOf(path))
  return { found: found.sort((a, b) => compare(a.path, b.path)), skips, incomplete }
}

/** A link or a special file that the pattern does not rule out is counted as skipped. */
function filesAmong(found: Listing['found'], pattern: Glob | undefined, skips: Skips): Listing['found'] {
  return found.filter(({ relative, name, stats }) => {
    const isWanted = pattern?.matches(relative) !== false
    if (stats.isSymbolicLink() && (isWanted || pattern?.reachesInto(relative))) skips.add('link', name)
    else if (isWanted && !stats.isFile() && !stats.isDirectory()) skips.add('special', name)
    return isWanted && stats.isFile()
  })
}

async function requireFolder(files: RemoteFiles, call: Call, { target }: Checked<RemoteRules>): Promise<void> {
  const { stats } = await files.onDisk(call, target.name, (disk) => disk.look(target))
  if (!stats.isDirectory()) throw refusal('invalid_input', target.name, 'is not a folder.')
}
