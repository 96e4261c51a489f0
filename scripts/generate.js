import { setUp } from './setup.js'
import { run } from './shell.js'

setUp()
const { developmentPython } = await import('./python.js')
const env = { ...process.env, LABHOST_TEST_PYTHON: await developmentPython() }
const options = ['--conditions=labhost-source', '--import', 'tsx']
run(process.execPath, [...options, 'test/support/generate.ts', ...process.argv.slice(2)], { env })
