import { readdirSync, readFileSync } from 'node:fs'
import { manifestFile, moduleOf, sidecarFile } from '../names.ts'
import type { Contents, SkillSource } from './source.ts'

// Each folder has its skill's module name, since mypy cannot tell apart modules in folders with dashes.
const root = new URL('../bundled/', import.meta.url)

function contents(name: string): Contents {
  const files = [manifestFile, sidecarFile].map((path) => {
    const bytes = readFileSync(new URL(`${moduleOf(name)}/${path}`, root))
    return [path, { bytes, executable: false }] as const
  })
  return { files: new Map(files), omitted: [] }
}

export const bundledSource: SkillSource = {
  origin: 'bundled',
  owner: 'labhost',
  names: () =>
    readdirSync(root, { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => name.replaceAll('_', '-')),
  read: (name, path) => contents(name).files.get(path)?.bytes,
  contents,
}
