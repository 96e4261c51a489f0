// Finds the code that loading a config would run, and runs none of it.
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build, type Plugin, stop } from 'esbuild'

const script = /\.[cm]?[jt]sx?$/
/** The loader picks among files that differ only in these, and not always as esbuild does. */
const extensions = ['.ts', '.tsx', '.mts', '.cts', '.js', '.jsx', '.mjs', '.cjs']
const packageFolder = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/

export function isInPackage(file: string): boolean {
  return packageFolder.test(file)
}

/** Real paths: the config, every local file that it leads to, and each imported package's entry and manifest. */
export async function filesRunBy(configFile: string): Promise<string[]> {
  const config = realpathSync(configFile)
  const files = new Set([config])
  try {
    // A set's iterator goes on to what is added meanwhile.
    for (const file of files) {
      if (!script.test(file) || (file !== config && isInPackage(file))) continue
      for (const found of (await importsOf(file)).flatMap(withCompanions).filter(existsSync))
        files.add(realpathSync(found))
    }
  } finally {
    await stop()
  }
  return [...files].sort()
}

function withCompanions(file: string): string[] {
  const folder = packageFolder.exec(file)?.[0]
  if (folder) return [file, join(folder, 'package.json')]
  return [file, ...extensions.map((extension) => file.replace(script, extension))]
}

async function importsOf(file: string): Promise<string[]> {
  const found: string[] = []
  const { metafile, warnings } = await build({
    entryPoints: [file],
    absWorkingDir: '/',
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    // As when it is loaded, a tsconfig beside it has no say, and nor have a package's hints to bundlers.
    tsconfigRaw: {},
    conditions: [],
    logLevel: 'silent',
    logOverride: { 'unsupported-dynamic-import': 'warning', 'unsupported-require-call': 'warning' },
    plugins: [collecting(found)],
    // What cannot be parsed cannot be loaded, and the loader will say why.
  }).catch(() => ({ metafile: { inputs: {} }, warnings: [] }))
  const computesNames =
    warnings.some(({ id }) => id.startsWith('unsupported-')) || readFileSync(file, 'utf8').includes('createRequire')
  // These are the files that match a pattern, such as `./plugins/${name}.ts`.
  const matched = Object.keys(metafile.inputs).map((path) => resolve('/', path))
  return [...found, ...matched, ...(computesNames ? scriptsBelow(dirname(file)) : [])]
}

/** Notes where each import leads, and follows none. */
function collecting(found: string[]): Plugin {
  return {
    name: 'imports',
    setup(builder) {
      builder.onResolve({ filter: /./ }, async ({ path, kind, resolveDir, pluginData }) => {
        if (kind === 'entry-point' || pluginData) return undefined
        if (isBuiltin(path) || /^labhost(\/|$)/.test(path)) return { external: true }
        const specifier = path.startsWith('file:') ? fileURLToPath(path) : decodeURI(path)
        const resolved = await builder.resolve(specifier, { kind, resolveDir, pluginData: true })
        if (resolved.namespace === 'file') found.push(resolved.path)
        return { external: true }
      })
    },
  }
}

function scriptsBelow(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (entry.isDirectory()) return /^(\.|node_modules$)/.test(entry.name) ? [] : scriptsBelow(path)
    return script.test(entry.name) ? path : []
  })
}
