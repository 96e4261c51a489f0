import { build } from 'esbuild'
import { expect, test } from 'vitest'

/** The packages that load with a file, without those that it imports late. */
async function packagesLoadedBy(entry: string) {
  const { metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    metafile: true,
    format: 'esm',
    platform: 'node',
    conditions: ['labhost-source'],
    plugins: [
      {
        name: 'own files only',
        setup: (bundler) =>
          bundler.onResolve({ filter: /./ }, ({ kind, path }) =>
            kind === 'dynamic-import' || (kind !== 'entry-point' && !/^([.#]|labhost)/.test(path))
              ? { external: true }
              : undefined,
          ),
      },
    ],
  })
  const imports = Object.values(metafile.inputs).flatMap((file) => file.imports)
  const packages = imports.filter(({ external, kind }) => external && kind === 'import-statement')
  return [...new Set(packages.map(({ path }) => path))].filter((name) => !/^(node:|[.#])/.test(name)).sort()
}

test('--help loads neither the host nor a plugin', async () => {
  expect(await packagesLoadedBy('cli/main.ts')).toEqual(['commander', 'fastest-levenshtein'])
})

test('"labhost mcp" lists its tools without the store', async () => {
  expect(await packagesLoadedBy('plugins/mcp-server/stdio.ts')).toEqual([
    '@modelcontextprotocol/server',
    '@modelcontextprotocol/server/stdio',
    'fastest-levenshtein',
    'lru-cache',
    'zod',
  ])
})
