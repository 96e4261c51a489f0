import { setUp } from './setup.js'
import { run } from './shell.js'

setUp()
const { developmentPython } = await import('./python.js')
const env = { ...process.env, LABHOST_TEST_PYTHON: await developmentPython() }
run(process.execPath, ['--expose-gc', '--import', 'tsx', 'test/bench/main.ts', ...process.argv.slice(2)], {
  // The checkout's tsconfig points at the sources, and what is measured is the compiled package.
  env: { ...env, TSX_TSCONFIG_PATH: 'test/bench/tsconfig.compiled.json' },
})
