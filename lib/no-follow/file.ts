import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs'
import { type FileHandle, open } from 'node:fs/promises'
import { orElse } from '../or-else.ts'
import { descriptorFolder } from './openat.ts'

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants
/** Without `O_NONBLOCK`, opening a pipe would wait for a writer. */
export const asFile = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY

export interface OpenFile {
  descriptor: number
  stats: Stats
}

/** Closes the descriptor if it fails. */
export function withStats(descriptor: number): OpenFile {
  try {
    return { descriptor, stats: fstatSync(descriptor) }
  } catch (error) {
    closeSync(descriptor)
    throw error
  }
}

/** Another name of a file with several hard links may be one that rules guard. */
export function isPlainFile(stats: Stats): boolean {
  return stats.isFile() && stats.nlink <= 1
}

/** Opens anything but a link for reading. Only the path's last part is kept from being one. */
export function openFile(path: string): OpenFile {
  return withStats(openSync(path, asFile))
}

/** Reads a file and closes it. Undefined unless it is a regular file of at most `maxBytes`. */
export function readAndClose({ descriptor, stats }: OpenFile, maxBytes: number): Buffer | undefined {
  try {
    if (!stats.isFile() || stats.size > maxBytes) return undefined
    const content = Buffer.alloc(stats.size)
    let length = 0
    for (let more = stats.size; more > 0; length += more)
      more = readSync(descriptor, content, length, stats.size - length, length)
    return content.subarray(0, length)
  } finally {
    closeSync(descriptor)
  }
}

/** Undefined for a link, a pipe, a larger file or any failure. */
export function readSmallFile(path: string, maxBytes: number): Buffer | undefined {
  return orElse(() => readAndClose(openFile(path), maxBytes))
}

/** Trades a descriptor for a handle on the very same file. */
export function toHandle(descriptor: number, flags = O_RDONLY): Promise<FileHandle> {
  return open(`${descriptorFolder}/${descriptor}`, flags).finally(() => closeSync(descriptor))
}
