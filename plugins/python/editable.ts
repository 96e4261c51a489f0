// A package from `pip install -e` is imported from its project's folder, wherever that is.

import { hash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { isTooMuch, smallFile } from 'labhost/plugins/sandbox/contract'
import { follow } from '#lib/links'
import { orElse } from '#lib/or-else'
import { isWithin } from '#lib/paths'
import { makeFolder, replaceFile } from '#lib/sync'
import { type Settings, z } from '#sdk'
import type { Interpreter } from './interpreter.ts'

const Origin = z.object({ url: z.string().startsWith('file:'), dir_info: z.object({ editable: z.literal(true) }) })

/**
 * The folders of an interpreter's editable packages, outside the workspace. A cell can add to an environment that it can
 * write, so there only those count that were installed before any cell ran in this workspace. The rest are `unproven`.
 */
export function editableFolders(
  { package_folders, isTrusted }: Interpreter,
  workspace: string,
  settings: Settings,
): { folders: string[]; unproven: string[] } {
  const all = [...new Set(package_folders.flatMap(projectsIn))].filter(
    (folder) => !isWithin(folder, workspace) && !isTooMuch(folder, settings),
  )
  const original = atFirstKernel(workspace, settings, all)
  const isProven = (folder: string): boolean => isTrusted || original.includes(folder)
  return { folders: all.filter(isProven), unproven: all.filter((folder) => !isProven(folder)) }
}

function projectsIn(packageFolder: string): string[] {
  const names = follow(packageFolder)?.stats.isDirectory() ? readdirSync(packageFolder) : []
  return names.flatMap((name) => {
    const text = name.endsWith('.dist-info') && smallFile(join(packageFolder, name, 'direct_url.json'))
    const folder = text && orElse(() => follow(fileURLToPath(Origin.parse(JSON.parse(text)).url))?.real)
    return folder && ['pyproject.toml', 'setup.py'].some((file) => existsSync(join(folder, file))) ? folder : []
  })
}

function atFirstKernel(workspace: string, { dataDir }: Settings, folders: string[]): string[] {
  if (isWithin(workspace, dataDir)) return []
  const record = join(dataDir, 'editable', hash('sha256', workspace))
  if (existsSync(record)) return JSON.parse(readFileSync(record, 'utf8'))
  makeFolder(dirname(record))
  replaceFile(record, JSON.stringify(folders))
  return folders
}
