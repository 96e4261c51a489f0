import { closeSync, readSync } from 'node:fs'
import { HostError } from '#sdk'
import type { Search } from './count.ts'
import { hasCrLines, withLfLines } from './forms.ts'
import { ripgrep } from './ripgrep.ts'

const sniffedBytes = 64 * 1024

export interface OpenText {
  path: string
  descriptor: number
}

export function openTexts({ disk, start }: Search, paths: string[]): OpenText[] {
  return paths.flatMap((path) => {
    const descriptor = textOrNothing(() => disk.open({ ...start, path }).descriptor)
    return descriptor === undefined ? [] : { path, descriptor }
  })
}

/** Runs ripgrep over open files, and closes them. */
export async function searchOpenFiles(
  search: Search,
  files: OpenText[],
  flags: string[],
  onLine: (path: string, line: string) => void,
): Promise<boolean> {
  try {
    const withCrLines = files.filter(({ descriptor }) => hasCrLines(descriptor, search.textBytes))
    const others = files.filter((file) => !withCrLines.includes(file))
    let readAll = await ripgrep({
      ...search,
      flags: ['--no-mmap', ...flags],
      files: { descriptors: others.map(({ descriptor }) => descriptor), foundIn: search.disk.system.descriptors },
      onLine: (index, line) => onLine(others[Number(index)]?.path ?? '', line),
    })
    for (const { path, descriptor } of withCrLines) {
      const input = withLfLines(descriptor)
      if (!(await ripgrep({ ...search, flags, input, onLine: (_, line) => onLine(path, line) }))) readAll = false
    }
    return readAll
  } finally {
    closeAll(files)
  }
}

export function closeAll(files: OpenText[]): void {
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
