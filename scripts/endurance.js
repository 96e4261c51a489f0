import { setUp } from './setup.js'
import { run } from './shell.js'

setUp()
const { developmentPython } = await import('./python.js')
const env = { LABHOST_TEST_PYTHON: process.env.LABHOST_TEST_PYTHON ?? (await developmentPython()), ...process.env }
run(process.execPath, ['--import', 'tsx', 'test/endurance/main.ts', ...process.argv.slice(2)], { env })
