// Makes the JavaScript of `dist`, in the folder that it is given. Node takes about a millisecond to load a module,
// and a host needs over a thousand, so they are joined into few files.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { build } from 'esbuild'
import { root } from './shell.js'

const [outdir = ''] = process.argv.slice(2)
/** @satisfies {import('esbuild').BuildOptions} */
const shared = { absWorkingDir: root, bundle: true, conditions: ['labhost-source'], format: 'esm', metafile: true }

/** The packages that each start loads. The others, and all native ones, are loaded from node_modules. */
const joined = [
  '@exodus/bytes',
  '@modelcontextprotocol/server',
  'commander',
  'drizzle-orm',
  'env-paths',
  'fastest-levenshtein',
  'ipaddr.js',
  'jsonc-parser',
  'lru-cache',
  'mime',
  'p-limit',
  'unbash',
  'yaml',
  'zod',
]

const exported = readdirSync(join(root, 'plugins'), { recursive: true, encoding: 'utf8' })
  .filter((file) => /^([^/]+\/)?(index|contract)\.ts$/.test(file))
  .map((file) => `plugins/${file}`)
/** What the host starts as a thread or a process, and what these scripts import. */
const started = [
  'app/config/resolve-hook.ts',
  'plugins/completion/schema/worker.ts',
  'plugins/data/sql/child.ts',
  'plugins/web/markdown-worker.ts',
  'core/config/settings.ts',
  'plugins/environments/bootstrap.ts',
  'plugins/sandbox/detect.ts',
]

/**
 * A module finds its Python files and its workers beside its own place in `dist`, whichever file it ends up in.
 * @type {import('esbuild').Plugin}
 */
const keepPlaces = {
  name: 'keep-places',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const place = JSON.stringify(`dist/${relative(root, path).replace(/\.ts$/, '.js')}`)
      const url = `new URL(${place}, $toUrl($require.resolve('labhost/package.json'))).href`
      return { loader: 'ts', contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', url) }
    })
  },
}

const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
const results = await Promise.all([
  build({
    ...shared,
    entryPoints: ['index.ts', 'cli/main.ts', 'client/index.ts', 'testing/index.ts', ...exported, ...started],
    outdir,
    outbase: root,
    platform: 'node',
    // jsonc-parser's `main` is of a form that cannot be joined.
    mainFields: ['module', 'main'],
    target: 'node20',
    // Names are kept, so that a stack trace can still be read.
    minifyWhitespace: true,
    lineLimit: 120,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    external: Object.keys(dependencies).filter((name) => !joined.includes(name)),
    plugins: [keepPlaces],
    banner: {
      js: `import { createRequire as $createRequire } from 'node:module'; import { pathToFileURL as $toUrl } from 'node:url'
const $require = $createRequire(import.meta.url), require = $require`,
    },
  }),
  build({
    ...shared,
    entryPoints: ['console/main.tsx', 'console/math.css', 'console/index.html', 'console/icon.svg'],
    outdir: join(outdir, 'console'),
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'dataurl' },
    minify: true,
  }),
  // Plain scripts, since a frame with no origin could load a module only with CORS.
  build({
    ...shared,
    entryPoints: ['frame.html', 'frame.ts', 'plotly.ts', 'vega.ts'].map((file) => `console/charts/${file}`),
    outdir: join(outdir, 'console', 'charts'),
    format: 'iife',
    loader: { '.html': 'copy' },
    minify: true,
  }),
])

// All hold other people's code, so their licences travel with them.
const folders = results
  .flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}))
  .flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [])
const licences = [...new Set(folders)].flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^licen[cs]e|^notice/i.test(name))
    .map((name) => `${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(root, folder, name), 'utf8')}`),
)
writeFileSync(join(outdir, 'console', 'licences.txt'), licences.join('\n\n'))
