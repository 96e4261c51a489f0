import { closeSync, type Stats, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { errnoOf } from '#lib/errno'
import type { OpenFile } from '#lib/no-follow/file'
import { isPlainFile } from '#lib/no-follow/file'
import { Folder, type IfMissing, loadOpenat, type Via } from '#lib/no-follow/folder'
import type { Openat } from '#lib/no-follow/openat'
import { HostError, messageOf } from '#sdk'
import { below } from '../rules/paths.ts'
import { explaining, refusal } from './failures.ts'

/** A path that the rules have admitted. */
export interface ResolvedPath {
  /** Absolute, and free of links when it was checked. */
  path: string
  /** The workspace or mount from which it is opened. */
  root: string
  /** As callers see it: relative to the workspace, or absolute in a mount. */
  name: string
}

/** Why what was taken for an empty folder may not be removed. */
export const notEmptyOrGone = ['ENOTEMPTY', 'EEXIST', 'ENOTDIR', 'ENOENT', 'EINVAL', 'EBUSY']

/** Reaches a path one folder at a time and follows no link, so what was checked is what gets used. */
export class Disk {
  readonly #calls: Openat

  constructor(via?: Via, platform = process.platform) {
    try {
      this.#calls = loadOpenat(via, platform)
    } catch (error) {
      throw new HostError('unavailable', `Files cannot be opened safely on this machine: ${messageOf(error)}.`)
    }
  }

  openFolder(root: string, path: string, ifMissing?: IfMissing): Folder {
    return Folder.open(root, below(path, root), ifMissing, this.#calls)
  }

  /** Runs `work` while the folder that holds the path is open. */
  at<Value>(
    { root, path }: Omit<ResolvedPath, 'name'>,
    work: (folder: Folder, name: string) => Value,
    ifMissing?: IfMissing,
  ): Value {
    // A mount may be a single file.
    const top = path === root && statSync(root).isFile() ? dirname(root) : root
    const [parent, name] = path === top ? [top, '.'] : [dirname(path), basename(path)]
    return this.openFolder(top, parent, ifMissing).use((folder) => work(folder, name))
  }

  stat(target: ResolvedPath): Stats {
    return explaining(target.name, () => this.at(target, (folder, name) => folder.stat(name)))
  }

  open(target: ResolvedPath): OpenFile {
    const file = explaining(target.name, () => this.at(target, (folder, name) => folder.openFile(name)))
    if (!isPlainFile(file.stats)) closeSync(file.descriptor)
    requirePlainFile(file.stats, target.name)
    return file
  }

  remove(target: ResolvedPath): void {
    explaining(target.name, () =>
      this.at(target, (folder, name) => {
        requirePlainFile(folder.stat(name), target.name)
        folder.unlink(name)
        folder.sync()
      }),
    )
  }

  removeEmptyFolder(target: ResolvedPath): boolean {
    return explaining(target.name, () => {
      try {
        this.at(target, (folder, name) => {
          folder.rmdir(name)
          folder.sync()
        })
        return true
      } catch (error) {
        if (notEmptyOrGone.includes(errnoOf(error) ?? '')) return false
        throw error
      }
    })
  }
}

export function requirePlainFile(stats: Stats, name: string): void {
  if (isPlainFile(stats)) return
  if (stats.isDirectory())
    throw refusal('invalid_input', name, 'is a folder, not a file. list_dir shows what it holds.')
  if (!stats.isFile()) throw refusal('denied', name, 'is not a regular file, but a pipe, socket, device or link.')
  throw refusal('denied', name, `has ${stats.nlink} hard links, and another of its names may be secret. Use a copy.`)
}
