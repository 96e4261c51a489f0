import { execFile } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { checkout } from './cli.ts'
import { python, tempFolder } from './host.ts'

const prefix = dirname(dirname(process.execPath))

/** As a user's shell has it: without what `npm run` adds, and with SQLite, if it must be compiled, compiled quickly. */
const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|LABHOST_|VITEST|NODE_ENV)/.test(name)),
  ),
  ...(existsSync(join(prefix, 'include/node/node.h')) && { npm_config_nodedir: prefix }),
  CFLAGS: '-O0',
  CXXFLAGS: '-O0',
}

export function npm(args: string[], cwd: string) {
  return promisify(execFile)('npm', ['--no-audit', '--no-fund', '--loglevel=warn', ...args], { cwd, env: npmEnv })
}

export async function pack() {
  const folder = tempFolder()
  await npm(['pack', '--pack-destination', folder], checkout)
  return join(folder, readdirSync(folder)[0])
}

/** Installs labhost in an empty folder, from a tarball (by default) or a git URL. */
export async function installLabhost(source?: string) {
  const home = tempFolder({ 'growth/package.json': '{ "private": true }' })
  const folder = join(home, 'growth')
  await npm(['install', source ?? (await pack())], folder)
  const env = { PATH: process.env.PATH, HOME: home, LABHOST_KERNEL_PYTHON: python }

  /** Runs the installed command in that folder. It does not throw when the command fails. */
  function labhost(args: string[], more: Record<string, string> = {}) {
    return new Promise<{ status: number; stdout: string; stderr: string }>((resolve) => {
      const options = { cwd: folder, env: { ...env, ...more }, maxBuffer: 1e8 }
      execFile(join(folder, 'node_modules/.bin/labhost'), args, options, (error, stdout, stderr) =>
        resolve({ status: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
      )
    })
  }
  return { folder, home, labhost }
}
