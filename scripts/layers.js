import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** A folder imports only from those on the lines before its own. */
const layers = [
  ['lib'],
  ['sdk'],
  ['core'],
  ['plugins'],
  ['app'],
  ['index.ts'],
  ['client'],
  ['testing', 'console'],
  ['cli'],
]

/**
 * Each import that goes against the layers, and each circle of imports that spans folders. Types count too.
 * @param {string} root
 */
export function importFaults(root) {
  const graph = new Map(sourcesOf(root).map((file) => [file, importsOf(root, file)]))
  const misdirected = [...graph].flatMap(([file, imports]) =>
    imports.flatMap((target) => (mayImport(file, target) ? [] : `${file} may not import ${target}.`)),
  )
  const spanning = circlesOf(graph).filter((files) => new Set(files.map(dirname)).size > 1)
  return [...misdirected, ...spanning.map((files) => `These import each other: ${files.sort().join(', ')}.`)]
}

/** @type {(file: string, target: string) => boolean} */
function mayImport(file, target) {
  const [top = '', plugin] = file.split('/')
  const [targetTop = '', targetPlugin, ...rest] = target.split('/')
  if (top !== 'plugins') return top === targetTop || (rankOf(targetTop) >= 0 && rankOf(targetTop) < rankOf(top))
  if (targetTop !== 'plugins') return targetTop === 'lib' || targetTop === 'sdk'
  return file === 'plugins/index.ts' || plugin === targetPlugin || rest.join('/') === 'contract.ts'
}

/** @param {string} top */
function rankOf(top) {
  return layers.findIndex((layer) => layer.includes(top))
}

/** @param {string} root */
function sourcesOf(root) {
  return layers
    .flat()
    .filter((top) => existsSync(join(root, top)))
    .flatMap((top) =>
      top.endsWith('.ts') ? top : readdirSync(join(root, top), { recursive: true }).map((file) => `${top}/${file}`),
    )
    .filter((file) => /\.tsx?$/.test(file) && !/\.test\.ts$|\/fixtures\//.test(file))
}

/** @type {(root: string, file: string) => string[]} */
function importsOf(root, file) {
  // A template may hold the source of another file.
  const found = readFileSync(join(root, file), 'utf8')
    .replace(/= `[^`]*`$/gm, '')
    .matchAll(/(?:^(?:import|export|\}) .*\bfrom |^import |\bimport\()'(.+?)'/gm)
  return [...found].flatMap(([, name = '']) => {
    if (name.startsWith('.')) return join(dirname(file), name)
    if (!/^(#|labhost(\/|$))/.test(name)) return []
    const path = name.replace(/^(#|labhost)/, './')
    return existsSync(join(root, `${path}.ts`)) ? join(`${path}.ts`) : join(path, 'index.ts')
  })
}

/**
 * The sets of files in which each leads to every other.
 * @param {Map<string, string[]>} graph
 */
function circlesOf(graph) {
  const reach = new Map(
    [...graph].map(([file, imports]) => {
      const reached = new Set(imports)
      for (const each of reached) for (const next of graph.get(each) ?? []) reached.add(next)
      return [file, reached]
    }),
  )
  return [...reach].flatMap(([file, reached]) => {
    const circle = [...reached].filter((other) => reach.get(other)?.has(file))
    return circle.sort()[0] === file ? [circle] : []
  })
}
