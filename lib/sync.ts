import { execFile } from 'node:child_process'
import { closeSync, fstatSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { promisify } from 'node:util'
import { newId } from './ids.ts'

/**
 * Makes files and folders outlast a power cut: a file's bytes, or the names in a folder. Each is a path or a
 * descriptor. Never name the store or a lock file, since closing a file drops the process's locks on it.
 *
 * @example
 * syncToDisk(draft)
 * renameSync(draft, file)
 * syncToDisk(dirname(file))
 */
export function syncToDisk(...targets: (string | number)[]): void {
  for (const target of targets) {
    const descriptor = typeof target === 'number' ? target : openSync(target, 'r')
    try {
      fsyncSync(descriptor)
    } catch (error) {
      // Some network file systems cannot sync a folder, and leave that to their server.
      if ((error as NodeJS.ErrnoException).code !== 'EINVAL' || !fstatSync(descriptor).isDirectory()) throw error
    } finally {
      if (descriptor !== target) closeSync(descriptor)
    }
  }
}

/** Syncs the whole file system that a path is on. For thousands of new files, that is quicker than a sync of each. */
export async function syncFileSystem(path: string, program = '/bin/sync'): Promise<void> {
  await promisify(execFile)(program, ['-f', path])
}

/** Makes a folder, with any that are missing above it, and syncs their names. */
export function makeFolder(folder: string, mode?: number): void {
  const path = resolve(folder)
  const first = mkdirSync(path, { recursive: true, mode })
  for (let made = path; first && made.startsWith(first); made = dirname(made)) syncToDisk(dirname(made))
}

/** Writes a small file in one step and syncs it, so that a power cut leaves the old content or the new. */
export function replaceFile(file: string, content: string | Uint8Array, mode?: number): void {
  const draft = `${file}.${newId('draft')}`
  const descriptor = openSync(draft, 'wx', mode)
  try {
    writeFileSync(descriptor, content)
    syncToDisk(descriptor)
    renameSync(draft, file)
  } finally {
    closeSync(descriptor)
    rmSync(draft, { force: true })
  }
  // The dot makes the open fail, and not wait, if a cell has put a pipe in the folder's place.
  syncToDisk(`${dirname(file)}/.`)
}
