import { importFaults } from './layers.js'
import { setUp } from './setup.js'
import { binOf, root, run } from './shell.js'

setUp()
const { developmentPython } = await import('./python.js')
const python = await developmentPython()
const biome = binOf('@biomejs/biome', 'biome')

/** @type {Record<string, [string, ...string[]][]>} */
const checks = {
  lint: [
    [process.execPath, biome, 'check', '--error-on-warnings'],
    [python, '-m', 'ruff', 'check'],
    [python, '-m', 'ruff', 'format', '--check'],
    ['Rscript', '-e', 'found <- lintr::lint_dir("plugins"); print(found); quit(status = length(found) > 0)'],
  ],
  format: [
    [python, '-m', 'ruff', 'format'],
    [process.execPath, biome, 'check', '--write'],
  ],
  types: [
    [process.execPath, binOf('typescript', 'tsc'), '--noEmit'],
    [process.execPath, binOf('typescript', 'tsc'), '-p', 'console'],
    [python, '-m', 'mypy'],
  ],
}

const faults = process.argv[2] === 'lint' ? importFaults(root) : []
if (faults.length > 0) throw new Error(`See the layers in CONTRIBUTING.md.\n${faults.join('\n')}`)
for (const [program, ...args] of checks[process.argv[2] ?? ''] ?? [['false']]) run(program, args)
