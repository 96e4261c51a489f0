import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import fc from 'fast-check'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import { expect, test } from 'vitest'
import { errorOf, python, sharedHost } from '../support/host.ts'
import { inputCount, preamble, programs } from '../support/lineage/programs.ts'

const host = sharedHost({ plugins: [files, data] })
const inputs = Object.fromEntries(Array.from({ length: inputCount }, (_, each) => [`in${each}`, `${11 + 3 * each}`]))
const changes = Object.entries(inputs).flatMap(([name, text]) =>
  [1, 2].map((more) => ({ name, inputs: { ...inputs, [name]: `${Number(text) + more}` } })),
)

function runPlainly(runs: { code: string; inputs: object }[]): Record<string, string>[] {
  const script = fileURLToPath(new URL('../support/lineage/run_plainly.py', import.meta.url))
  const input = runs.map((run) => JSON.stringify(run)).join('\n')
  return execFileSync(python, [script], { input })
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

const { seed, numRuns } = fc.readConfigureGlobal()
let changed = 0

test.for(programs(seed, numRuns / 20).map((cells) => ({ cells })))(
  'program %$: an output lists each input that changes it, and its script makes it again',
  async ({ cells }) => {
    for (const [name, text] of Object.entries(inputs)) writeFileSync(join(host.workspace, name), text)
    for (const cell of [preamble, ...cells]) expect(errorOf(await host.run(cell))).toBeUndefined()
    const code = [preamble, ...cells].join('\n')
    const [outputs, ...others] = runPlainly([{ inputs }, ...changes].map(({ inputs }) => ({ code, inputs })))

    const scripts = []
    for (const [path, text] of Object.entries(outputs)) {
      const why = await host.call('why', { path })
      const causes = changes.flatMap(({ name }, index) => (others[index][path] === text ? [] : name))
      const named = why.inputs.map(({ filename }) => filename)
      expect(
        causes.filter((name) => !named.includes(name)),
        `${path} of\n${cells.join('\n')}`,
      ).toEqual([])
      expect(why.gaps).toEqual([])
      changed += causes.length
      scripts.push({ code: why.script, inputs })
    }
    const remade = runPlainly(scripts)
    for (const [index, [path, text]] of Object.entries(outputs).entries())
      expect(remade[index][path], `${path} by\n${scripts[index].code}\nof\n${cells.join('\n')}`).toBe(text)
  },
)

test('the changed inputs did change outputs', () => expect(changed).toBeGreaterThan(numRuns))
