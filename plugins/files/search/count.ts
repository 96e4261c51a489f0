import { closeSync, lstatSync, readSync } from 'node:fs'
import { HostError } from 'labhost'
import { isPlainFile, type Place } from '../disk/disk.ts'
import { secretFolders } from '../rules/names.ts'
import { below } from '../rules/paths.ts'
import { Smallest } from './collection.ts'
import { attempt, skipIfWanted } from './links.ts'
import type { Glob } from './pattern.ts'
import { ripgrep } from './ripgrep.ts'
import { type Found, type Scope, scan, whyStopped } from './scan.ts'
import { Skips } from './skips.ts'

const filesPerRun = 256
const mostWithheldNamed = 20
const sniffedBytes = 64 * 1024

export interface Search extends Scope {
  pattern: string
  start: Place
  include: Glob | undefined
  signal: AbortSignal
  mostHits: number
  /** A person has allowed this search of what may hold credentials. */
  isApproved: boolean
}

function withholds({ isApproved, boundary }: Search, path: string): boolean {
  return !isApproved && boundary.isSensitive(path)
}

/** How many lines match, in all and in the first files. */
export class Tally {
  lines = 0
  incomplete: string | null = null
  readonly skips = new Skips()
  readonly withheld = new Smallest<string>(mostWithheldNamed)
  readonly files: Smallest<{ path: string; lines: number }>

  constructor({ mostHits }: Search) {
    this.files = new Smallest(mostHits)
  }

  add(path: string, lines: number): void {
    this.lines += lines
    this.files.offer(path, { path, lines })
  }

  withSkipsOf({ skips, withheld, incomplete }: Tally): this {
    this.skips.addAll(skips)
    for (const name of withheld.items()) this.withheld.offer(name, name)
    this.incomplete ??= incomplete
    return this
  }
}

/**
 * Lets ripgrep find the files itself. That is fast, but can be trusted only if no folder changed meanwhile.
 * Undefined if a file could not be read, since ripgrep does not say which.
 */
export async function countByName(search: Search): Promise<Tally | undefined> {
  const { start, boundary, include, disk } = search
  const tally = new Tally(search)
  // It may have become a link before the folders were last looked at.
  closeSync(disk.pin(start.root, start.path))
  const ifSearchable = (relative: string, use: (path: string) => void): void => {
    const path = `${start.path}/${relative}`
    if (boundary.hides(path) || withholds(search, path) || include?.matches(relative) === false) return
    const stats = attempt(() => lstatSync(path))
    if (stats && isPlainFile(stats)) use(path)
  }
  const readAll = await ripgrep({
    ...search,
    folder: start.path,
    flags: ['--count', '--hidden', '--no-ignore', ...narrowingFlags(search)],
    onLine: (relative, lines) => ifSearchable(relative, (path) => tally.add(path, Number(lines))),
    onBinary: (relative) => ifSearchable(relative, (path) => tally.skips.add('binary', boundary.nameOf(path))),
  }).catch((error) => {
    tally.incomplete = whyStopped(error)
  })
  return readAll === false ? undefined : tally
}

/** What `countByName` passes over unseen. Each file is looked at, since to count only matches would tell of them. */
export async function countSkipped(search: Search): Promise<Tally> {
  const { disk, boundary } = search
  const tally = new Tally(search)
  await forEachWanted(search, tally, ({ at, path }) => {
    if (!isPlainFile(disk.system.stat(at))) tally.skips.add('hard_link', boundary.nameOf(path))
  })
  return tally
}

/** Visits the regular files that the search may read, and counts the rest as skipped. */
async function forEachWanted(search: Search, tally: Tally, visit: (file: Found) => unknown): Promise<void> {
  const { include, boundary } = search
  const { skips } = tally
  const incomplete = await scan(search, search.start, {
    skips,
    enters: ({ relative }) => include?.reachesInto(relative) ?? true,
    visit(found) {
      if (found.kind !== 'file') return skipIfWanted(search, found, include, skips)
      if (include?.matches(found.relative) === false) return
      if (!withholds(search, found.path)) return visit(found)
      const name = boundary.nameOf(found.path)
      tally.withheld.offer(name, name)
      skips.addUnnamed('sensitive', 1)
    },
  })
  tally.incomplete ??= incomplete
}

/** These only save work. What is reported is decided by the checks on each file. */
function narrowingFlags({ start, boundary, include }: Search): string[] {
  const names = include?.alternatives.map((alternative) => alternative.slice(alternative.lastIndexOf('/') + 1)) ?? []
  const isPlain = names.every((name) => /^[\w*.-]*\w\*?$/.test(name))
  const literally = (path: string): string => below(start.path, path).replace(/[^\w/]/gu, '\\$&')
  return [
    ...(isPlain ? names.map((name) => `--glob=${name}`) : []),
    ...boundary.privatePathsUnder(start.path).map((path) => `--glob=!/${literally(path)}`),
    ...secretFolders.map((name) => `--glob=!**/${name}`),
  ]
}

/** Opens and checks each file, and hands ripgrep nothing but the descriptors. */
export async function countByDescriptor(search: Search): Promise<Tally> {
  const { disk, boundary } = search
  const tally = new Tally(search)
  const batch: OpenText[] = []
  try {
    await forEachWanted(search, tally, ({ path, relative, at }) => {
      const descriptor = textOrNothing(() => disk.openAt(at, relative).descriptor)
      if (descriptor !== undefined) batch.push({ path, descriptor })
      else tally.skips.add(isPlainFile(disk.system.stat(at)) ? 'binary' : 'hard_link', boundary.nameOf(path))
      return batch.length === filesPerRun && countIn(search, batch.splice(0), tally)
    })
    await countIn(search, batch.splice(0), tally)
  } catch (error) {
    tally.incomplete = whyStopped(error)
  } finally {
    closeAll(batch)
  }
  return tally
}

interface OpenText {
  path: string
  descriptor: number
}

/** Counts in open files, and closes them. */
export async function countIn(search: Search, files: OpenText[], tally: Tally): Promise<void> {
  const readAll = await searchOpenFiles(search, files, ['--count'], (path, lines) => tally.add(path, Number(lines)))
  if (!readAll) tally.incomplete ??= 'Some files could not be read.'
}

/** Runs ripgrep over open files, and closes them. */
export function searchOpenFiles(
  search: Search,
  files: OpenText[],
  flags: string[],
  onLine: (path: string, line: string) => void,
): Promise<boolean> {
  return ripgrep({
    ...search,
    flags: ['--no-mmap', ...flags],
    files: { descriptors: files.map(({ descriptor }) => descriptor), foundIn: search.disk.system.descriptors },
    onLine: (index, line) => onLine(files[Number(index)]?.path ?? '', line),
  }).finally(() => closeAll(files))
}

function closeAll(files: OpenText[]): void {
  for (const { descriptor } of files) closeSync(descriptor)
}

const head = Buffer.alloc(sniffedBytes)

/** As ripgrep judges it when it finds the files itself: a NUL means binary, except in UTF-16. */
function isText(descriptor: number): boolean {
  const bytes = head.subarray(0, readSync(descriptor, head, 0, sniffedBytes, 0))
  return !bytes.includes(0) || ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2))
}

/** Undefined for a file that searches pass over. */
export function textOrNothing(open: () => number): number | undefined {
  let descriptor: number | undefined
  let isKept = false
  try {
    descriptor = open()
    isKept = isText(descriptor)
  } catch (error) {
    if (!(error instanceof HostError)) throw error
  } finally {
    if (descriptor !== undefined && !isKept) closeSync(descriptor)
  }
  return isKept ? descriptor : undefined
}
