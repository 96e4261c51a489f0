import { closeSync } from 'node:fs'
import type { OpenFile } from '#lib/no-follow/file'
import { isPlainFile } from '#lib/no-follow/file'
import { HostError } from '#sdk'
import { hasCrLines, isText, isUtf8File, reachesPastAscii, withLfLines } from './encodings.ts'
import { ripgrep } from './ripgrep.ts'
import type { Counts, Search } from './search.ts'

export interface OpenText {
  path: string
  descriptor: number
}

/** Undefined for a file that searches pass over, which is closed. */
export function asText(path: string, { descriptor, stats }: OpenFile): OpenText | undefined {
  let isKept = false
  try {
    isKept = isPlainFile(stats) && isText(descriptor)
    return isKept ? { path, descriptor } : undefined
  } finally {
    if (!isKept) closeSync(descriptor)
  }
}

/** Leaves out those that can no longer be opened. */
export function openTexts({ disk, start }: Search, paths: string[]): OpenText[] {
  return paths.flatMap((path) => {
    try {
      return asText(path, disk.open({ ...start, path })) ?? []
    } catch (error) {
      if (error instanceof HostError) return []
      throw error
    }
  })
}

/** Runs `work`, and closes the files. */
export function closing<Result>(files: OpenText[], work: (files: OpenText[]) => Promise<Result>): Promise<Result> {
  return work(files).finally(() => {
    for (const { descriptor } of files) closeSync(descriptor)
  })
}

/** Returns false if ripgrep could not read them all. */
export async function searchOpenFiles(
  search: Search,
  files: OpenText[],
  flags: string[],
  onLine: (path: string, line: string) => void,
): Promise<boolean> {
  const withCrLines = files.filter(({ descriptor }) => hasCrLines(descriptor, search.textBytes))
  const others = files.filter((file) => !withCrLines.includes(file))
  let readAll = await ripgrep({
    ...search,
    flags: ['--no-mmap', ...flags],
    descriptors: others.map(({ descriptor }) => descriptor),
    onLine: (index, line) => onLine(others[Number(index)]?.path ?? '', line),
  })
  for (const { path, descriptor } of withCrLines) {
    const input = withLfLines(descriptor)
    if (!(await ripgrep({ ...search, flags, input, onLine: (_, line) => onLine(path, line) }))) readAll = false
  }
  return readAll
}

/** Notes which of these files are not UTF-8. */
export async function checkEncodings({ rules, budget }: Search, files: OpenText[], counts: Counts): Promise<void> {
  for (const { path, descriptor } of files) {
    if (!(await isUtf8File(descriptor, budget))) counts.notUtf8.offer(path, rules.nameOf(path))
  }
}

export async function countIn(search: Search, files: OpenText[], counts: Counts): Promise<void> {
  const readAll = await searchOpenFiles(search, files, ['--count'], (path, lines) => counts.add(path, Number(lines)))
  if (!readAll) counts.incomplete ??= 'Some files could not be read.'
}

/** Counts in files whose encodings have not been checked, and closes them. */
export function checkAndCount(search: Search, files: OpenText[], counts: Counts): Promise<void> {
  return closing(files, async () => {
    if (reachesPastAscii(search.pattern)) await checkEncodings(search, files, counts)
    await countIn(search, files, counts)
  })
}
