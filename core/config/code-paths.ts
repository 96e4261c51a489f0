import { dirname, join } from 'node:path'
import { isWithin } from '#lib/paths'
import { ownFolder } from '../../sdk/version.ts'

/** What a checkout of labhost compiles and runs at its next start. */
const ownCode = [
  'dist',
  'scripts',
  'lib',
  'sdk',
  'core',
  'app',
  'cli',
  'client',
  'testing',
  'plugins',
  'console',
  'index.ts',
  'tsconfig.json',
  'tsconfig.build.json',
  '.npmrc',
]
/** These decide what an import in the folder resolves to. */
const resolution = ['node_modules', 'package.json', 'package-lock.json']

/**
 * The files and folders that hold the host, its config and its plugins. Some may not exist.
 * No folder is taken whole if that would take in one of `worked`, where sessions have their files.
 */
export function codePaths(configFile: string | null, imported: readonly string[], worked: readonly string[]): string[] {
  const configFolder = configFile ? dirname(configFile) : ownFolder
  const holder = (file: string): string => {
    const packages = /^.*?\/node_modules(?=\/)/.exec(file)?.[0]
    // A plugin with a folder of its own may import the rest of that folder later.
    const sharesFolder = [configFolder, ...worked].some((folder) => isWithin(folder, dirname(file)))
    return packages ?? (sharesFolder ? file : dirname(file))
  }
  const own = [...ownCode, ...resolution].map((name) => join(ownFolder, name))
  const loaded = [...imported, ...(configFile ? [configFile] : [])].filter(
    (file) => !own.some((path) => isWithin(file, path)),
  )
  const beside = resolution.map((name) => join(configFolder, name))
  const installedIn = ownFolder.includes('/node_modules/') ? [holder(ownFolder)] : []
  // An import is looked for in every folder above the file that makes it.
  const packages = loaded
    .flatMap((file) => foldersAbove(file.replace(/\/node_modules\/.*/s, '/node_modules')))
    .filter((folder) => worked.some((top) => isWithin(folder, top)))
    .map((folder) => join(folder, 'node_modules'))
  return [...new Set([...own, ...installedIn, ...beside, ...packages, ...loaded.map(holder)])]
}

function foldersAbove(path: string): string[] {
  return path === dirname(path) ? [] : [dirname(path), ...foldersAbove(dirname(path))]
}
