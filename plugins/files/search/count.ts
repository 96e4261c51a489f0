import { closeSync, lstatSync } from 'node:fs'
import { attempt } from '#lib/errno'
import { isPlainFile, openFile } from '#lib/no-follow/file'
import { secretFolders } from '../rules/names.ts'
import { below } from '../rules/paths.ts'
import { hasCrLines, reachesPastAscii } from './encodings.ts'
import { skipIfWanted } from './links.ts'
import { asText, checkAndCount, checkEncodings, closing, countIn, type OpenText, openTexts } from './open-files.ts'
import { ripgrep } from './ripgrep.ts'
import { type Found, scan, whyStopped } from './scan.ts'
import { Counts, type Search } from './search.ts'

const filesPerRun = 256

/**
 * Lets ripgrep find the files itself. That is fast, but can be trusted only if no folder changed meanwhile.
 * Undefined if a file could not be read, since ripgrep does not say which.
 */
export async function countByName(search: Search): Promise<Counts | undefined> {
  const { start, disk } = search
  const counts = new Counts(search)
  // It may have become a link before the folders were last looked at.
  disk.openFolder(start.root, start.path).close()
  const [readAll] = await Promise.all([
    countMatches(search, counts).catch((error) => {
      counts.incomplete = whyStopped(error)
    }),
    countSkipped({ ...search, budget: search.budget.withSameDeadline() }, counts),
  ])
  return readAll === false ? undefined : counts
}

async function countMatches(search: Search, counts: Counts): Promise<boolean> {
  const { start, rules, include } = search
  const classify = rules.classifier()
  const withCrLines: string[] = []

  function ifSearchable(relative: string, use: (path: string) => void): void {
    const path = `${start.path}/${relative}`
    const slash = path.lastIndexOf('/')
    const visibility = classify(path.slice(0, slash), path.slice(slash + 1))
    const mayRead = visibility === 'open' || (visibility === 'sensitive' && search.isApproved)
    if (mayRead && include?.matches(relative) !== false) attempt(() => use(path))
  }

  function count(path: string, lines: number): void {
    const { descriptor, stats } = openFile(path)
    try {
      if (!isPlainFile(stats)) return
      // To ripgrep, such a file is one line.
      if (lines === 1 && hasCrLines(descriptor, search.textBytes)) withCrLines.push(path)
      else counts.add(path, lines)
    } finally {
      closeSync(descriptor)
    }
  }

  const readAll = await ripgrep({
    ...search,
    folder: start.path,
    flags: ['--count', '--hidden', '--no-ignore', ...narrowingFlags(search)],
    onLine: (relative, lines) => ifSearchable(relative, (path) => count(path, Number(lines))),
    onBinary: (relative) =>
      ifSearchable(relative, (path) => isPlainFile(lstatSync(path)) && counts.skips.add('binary', rules.nameOf(path))),
  })
  for (const path of withCrLines) await closing(openTexts(search, [path]), (files) => countIn(search, files, counts))
  return readAll
}

/** What ripgrep passes over unseen. Each file is looked at, since to count only matches would tell of them. */
function countSkipped(search: Search, counts: Counts): Promise<void> {
  const mayMiss = reachesPastAscii(search.pattern)
  return forEachWanted(search, counts, ({ path }) => {
    // By name, which costs half as much as by way of the open folder.
    if (!isPlainFile(lstatSync(path))) return counts.skips.add('hard_link', search.rules.nameOf(path))
    const text = mayMiss && asText(path, openFile(path))
    return text && closing([text], (files) => checkEncodings(search, files, counts))
  })
}

/** Opens and checks each file, and hands ripgrep nothing but the descriptors. */
export async function countByDescriptor(search: Search): Promise<Counts> {
  const counts = new Counts(search)
  const batch: OpenText[] = []
  try {
    await forEachWanted(search, counts, ({ path, folder, name }) => {
      const file = folder.openFile(name)
      const text = asText(path, file)
      if (text) batch.push(text)
      else counts.skips.add(isPlainFile(file.stats) ? 'binary' : 'hard_link', search.rules.nameOf(path))
      return batch.length === filesPerRun && checkAndCount(search, batch.splice(0), counts)
    })
    await checkAndCount(search, batch.splice(0), counts)
  } catch (error) {
    counts.incomplete = whyStopped(error)
  } finally {
    for (const { descriptor } of batch) closeSync(descriptor)
  }
  return counts
}

/** Visits the regular files that the search may read, and counts the rest as skipped. */
async function forEachWanted(search: Search, counts: Counts, visit: (file: Found) => unknown): Promise<void> {
  const { include, rules } = search
  const { skips } = counts
  const incomplete = await scan(search, search.start, {
    skips,
    enters: ({ relative }) => include?.reachesInto(relative) ?? true,
    visit(found) {
      if (found.kind !== 'file') return skipIfWanted(search, found, include, skips)
      if (include?.matches(found.relative) === false) return
      if (!found.isSensitive || search.isApproved) return visit(found)
      const name = rules.nameOf(found.path)
      counts.withheld.offer(name, name)
      skips.addUnnamed('sensitive')
    },
  })
  counts.incomplete ??= incomplete
}

/** These only save work. What is reported is decided by the checks on each file. */
function narrowingFlags({ start, rules, include }: Search): string[] {
  const names = include?.alternatives.map((alternative) => alternative.slice(alternative.lastIndexOf('/') + 1)) ?? []
  const isPlain = names.every((name) => /^[\w*.-]*\w\*?$/.test(name))
  const literally = (path: string): string => below(path, start.path).replace(/[^\w/]/gu, '\\$&')
  return [
    ...(isPlain ? names.map((name) => `--glob=${name}`) : []),
    ...rules.privatePathsUnder(start.path).map((path) => `--glob=!/${literally(path)}`),
    ...secretFolders.map((name) => `--glob=!**/${name}`),
  ]
}
