import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'

/** The first program of this name in these folders. */
export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders.map((folder) => join(folder, name)).find(isProgram)
}

/** A relative folder on PATH is passed over. */
export function findOnPath(name: string, { PATH = '' }: { readonly PATH?: string }): string | undefined {
  return findProgram(name, PATH.split(delimiter).filter(isAbsolute))
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}
