import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { makeFolder, replaceFile } from '#lib/sync'
import { messageOf } from '#sdk/errors'
import type { GlobalOptions } from '../connect.ts'
import { UsageError } from '../exit.ts'
import { flagsOf } from '../launch-flags.ts'
import { type TargetOptions, targetFlags } from '../target.ts'

const kernelspecs = [
  { name: 'labhost', title: 'Python', language: 'python' },
  { name: 'labhost-r', title: 'R', language: 'R' },
]

/** Returns the folder of each. */
export function installKernelspecs(
  { prefix, ...given }: { prefix?: string } & TargetOptions,
  options: GlobalOptions,
): string[] {
  if (options.url) throw new UsageError('A kernelspec works on a data folder of this machine, and takes no --url.')
  const main = fileURLToPath(new URL('../main.js', import.meta.url))
  const alias = given.on?.split(':')[0]
  return kernelspecs.map(({ name: plain, title, language }) => {
    const name = alias ? `${plain}-on-${alias.toLowerCase().replace(/[^\w.-]/g, '_')}` : plain
    const spec = { display_name: `${title} (labhost${alias ? ` on ${alias}` : ''})`, language }
    const folder = join(prefix ? resolve(prefix, 'share', 'jupyter') : userFolder(), 'kernels', name)
    const own = ['kernel', '--language', language.toLowerCase(), ...targetFlags(given), '-f', '{connection_file}']
    const argv = [process.execPath, main, ...flagsOf(options), ...own]
    try {
      makeFolder(folder)
      replaceFile(
        join(folder, 'kernel.json'),
        `${JSON.stringify({ ...spec, argv, interrupt_mode: 'message' }, null, 2)}\n`,
      )
    } catch (error) {
      throw new UsageError(`Cannot write ${folder}: ${messageOf(error)}. Choose another --prefix.`)
    }
    return folder
  })
}

function userFolder(): string {
  const { JUPYTER_DATA_DIR, XDG_DATA_HOME } = process.env
  if (JUPYTER_DATA_DIR) return resolve(JUPYTER_DATA_DIR)
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Jupyter')
  return join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'jupyter')
}
