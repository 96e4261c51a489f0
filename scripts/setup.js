import { createHash } from 'node:crypto'
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { whileLocked } from './lock.js'
import { binOf, onStderr, root, run } from './shell.js'

const sourceFolders = ['lib', 'sdk', 'core', 'app', 'cli', 'client', 'testing', 'plugins']

/** Installs the dependencies and compiles, each only if what it depends on has changed. */
export function setUp() {
  install()
  build()
}

function install() {
  // Native modules are compiled for one version of Node.
  const stamp = join(root, 'node_modules', '.labhost-node')
  const isInstalled = () => ['', process.versions.modules].includes(read(stamp)) && matchesLockfile()
  if (!isInstalled()) {
    console.error('Installing dependencies. This happens once, and takes a few minutes if SQLite must be compiled.')
    const args = ['ci', '--no-global', '--include=dev', '--no-audit', '--no-fund', '--loglevel=warn']
    // `npm start` and `npm test` may both be begun on a fresh clone.
    whileLocked(join(root, '.install.lock'), () => {
      if (!isInstalled()) run('npm', args, { ...onStderr, env: withNodeHeaders() })
    })
  }
  if (read(stamp) !== process.versions.modules) writeFileSync(stamp, process.versions.modules)
}

function matchesLockfile() {
  /** @type {(file: string) => Record<string, { version?: string, optional?: boolean }>} */
  const packagesIn = (file) => JSON.parse(read(join(root, file)) || '{}').packages ?? {}
  const installed = packagesIn('node_modules/.package-lock.json')
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  )
}

/** Where SQLite's prebuilt binary cannot be fetched, nor can the headers that compiling it needs. */
function withNodeHeaders() {
  const prefix = dirname(dirname(process.execPath))
  const hasHeaders = existsSync(join(prefix, 'include', 'node', 'node.h'))
  // The older name makes a newer npm warn.
  const isOldNpm = /^npm\/(10|11\.[0-2])\./.test(process.env.npm_config_user_agent ?? '')
  const name = isOldNpm ? 'npm_config_nodedir' : 'npm_package_config_node_gyp_nodedir'
  return { JOBS: 'max', ...process.env, ...(hasHeaders && { [name]: prefix }) }
}

export function build() {
  const sources = sourcesIn(sourceFolders, /\.(ts|py|R|json|md|yaml)$/)
  const page = sourcesIn(['console'], /\.\w+$/)
  const recipe = ['scripts/bundle.js', 'tsconfig.json', 'tsconfig.build.json', 'package-lock.json']
  const wanted = digest([...sources, ...page, 'index.ts', ...recipe])
  const dist = join(root, 'dist')
  if (read(join(dist, '.built')) === wanted) return

  console.error('Building labhost.')
  // Built aside, so that a command that starts meanwhile never sees half of it.
  const draft = `${dist}.${process.pid}`
  process.once('exit', () => rmSync(draft, { recursive: true, force: true }))
  run(process.execPath, [binOf('typescript', 'tsc'), '-p', 'tsconfig.build.json', '--outDir', draft], onStderr)
  run(process.execPath, ['scripts/bundle.js', draft], onStderr)
  for (const file of sources.filter((each) => !each.endsWith('.ts'))) cpSync(join(root, file), join(draft, file))
  // The path from which the manual has people copy it.
  cpSync(join(root, 'plugins/protein/labhost_esm.py'), join(draft, 'plugins/remote-compute/models/labhost_esm.py'))
  chmodSync(join(draft, 'cli', 'main.js'), 0o755)
  writeFileSync(join(draft, '.built'), wanted)
  if (read(join(dist, '.built')) === wanted) return
  if (existsSync(dist)) renameSync(dist, join(draft, 'old'))
  renameSync(draft, dist)
  rmSync(join(dist, 'old'), { recursive: true, force: true })
}

/**
 * @param {string[]} folders
 * @param {RegExp} pattern
 */
function sourcesIn(folders, pattern) {
  return folders
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => pattern.test(file) && !/\.test\.ts$|\/fixtures\//.test(file))
    .sort()
}

/** @param {string[]} files */
function digest(files) {
  const hash = createHash('sha256')
  for (const file of files) hash.update(file).update(read(join(root, file)))
  return hash.digest('hex')
}

/** @param {string} file */
function read(file) {
  return existsSync(file) ? readFileSync(file, 'utf8') : ''
}
