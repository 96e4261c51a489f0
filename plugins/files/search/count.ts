import { closeSync, lstatSync } from 'node:fs'
import { isPlainFile, type Place } from '../disk/disk.ts'
import { secretFolders } from '../rules/names.ts'
import { below } from '../rules/paths.ts'
import { Smallest } from './collection.ts'
import { hasCrLinesAt, isUtf8File, reachesPastAscii } from './forms.ts'
import { attempt, skipIfWanted } from './links.ts'
import { closeAll, type OpenText, openTexts, searchOpenFiles, textOrNothing } from './open-files.ts'
import type { Glob } from './pattern.ts'
import { ripgrep } from './ripgrep.ts'
import { type Found, type Scope, scan, whyStopped } from './scan.ts'
import { Skips } from './skips.ts'

const filesPerRun = 256
const mostNamed = 20

export interface Search extends Scope {
  pattern: string
  start: Place
  include: Glob | undefined
  signal: AbortSignal
  mostHits: number
  textBytes: number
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
  readonly withheld = new Smallest<string>(mostNamed)
  notUtf8 = new Smallest<string>(mostNamed)
  readonly files: Smallest<{ path: string; lines: number }>

  constructor({ mostHits }: Search) {
    this.files = new Smallest(mostHits)
  }

  add(path: string, lines: number): void {
    this.lines += lines
    this.files.offer(path, { path, lines })
  }

  withSkipsOf({ skips, withheld, notUtf8, incomplete }: Tally): this {
    this.notUtf8 = notUtf8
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
  const withCrLines: string[] = []
  function count(path: string, lines: number): void {
    // To ripgrep, such a file is one line.
    if (lines === 1 && hasCrLinesAt(path, search.textBytes)) withCrLines.push(path)
    else tally.add(path, lines)
  }
  const readAll = await ripgrep({
    ...search,
    folder: start.path,
    flags: ['--count', '--hidden', '--no-ignore', ...narrowingFlags(search)],
    onLine: (relative, lines) => ifSearchable(relative, (path) => count(path, Number(lines))),
    onBinary: (relative) => ifSearchable(relative, (path) => tally.skips.add('binary', boundary.nameOf(path))),
  })
    .then(async (isWhole) => {
      for (const path of withCrLines) await countIn(search, openTexts(search, [path]), tally)
      return isWhole
    })
    .catch((error) => {
      tally.incomplete = whyStopped(error)
    })
  return readAll === false ? undefined : tally
}

/** Notes which of these open files are not UTF-8, and closes them. */
export async function checkEncodings(search: Search, files: OpenText[], tally: Tally): Promise<void> {
  await noteEncodings(search, files, tally).finally(() => closeAll(files))
}

async function noteEncodings({ boundary, budget }: Search, files: OpenText[], tally: Tally): Promise<void> {
  for (const { path, descriptor } of files) {
    if (!(await isUtf8File(descriptor, budget))) tally.notUtf8.offer(path, boundary.nameOf(path))
  }
}

/** What `countByName` passes over unseen. Each file is looked at, since to count only matches would tell of them. */
export async function countSkipped(search: Search): Promise<Tally> {
  const { disk, boundary } = search
  const tally = new Tally(search)
  const mayMiss = reachesPastAscii(search.pattern)
  await forEachWanted(search, tally, ({ at, path, relative }) => {
    if (!isPlainFile(disk.system.stat(at))) return tally.skips.add('hard_link', boundary.nameOf(path))
    const descriptor = mayMiss ? textOrNothing(() => disk.openAt(at, relative).descriptor) : undefined
    return descriptor !== undefined && checkEncodings(search, [{ path, descriptor }], tally)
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

/** Counts in open files, and closes them. */
export async function countIn(search: Search, files: OpenText[], tally: Tally): Promise<void> {
  if (reachesPastAscii(search.pattern)) {
    await noteEncodings(search, files, tally).catch((error) => {
      closeAll(files)
      throw error
    })
  }
  const readAll = await searchOpenFiles(search, files, ['--count'], (path, lines) => tally.add(path, Number(lines)))
  if (!readAll) tally.incomplete ??= 'Some files could not be read.'
}
