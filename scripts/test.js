import { delimiter, dirname } from 'node:path'
import { setUp } from './setup.js'
import { binOf, run } from './shell.js'

setUp()
const { developmentPython, differential, jupyter, lineage } = await import('./python.js')
const [suite = 'unit', ...rest] = process.argv.slice(2)
const packages = { differential, jupyter, lineage }[suite]
const python = process.env.LABHOST_TEST_PYTHON ?? (await developmentPython(packages))
const env = { ...process.env, LABHOST_TEST_PYTHON: python, ...(await sandboxVariables()) }
run(process.execPath, [binOf('vitest', 'vitest'), 'run', '--project', suite, ...rest], { env })

/** Tests have cache folders of their own, so a bubblewrap that had to be fetched goes on their PATH. */
async function sandboxVariables() {
  /** @type {(path: string) => Promise<any>} */
  const load = (path) => import(new URL(`../dist/${path}.js`, import.meta.url).href)
  const { parseConfig, resolveSettings } = await load('core/config/settings')
  const { detectSandbox } = await load('plugins/sandbox/detect')
  const { program, status } = await detectSandbox(resolveSettings(parseConfig({}), { env: process.env }), {})
  if (status.kind) return program && { PATH: [process.env.PATH, dirname(program)].join(delimiter) }
  console.error(`There is no sandbox (${status.reason}), so the tests run their own cells without one.`)
  return { LABHOST_TEST_SANDBOX: 'off' }
}
