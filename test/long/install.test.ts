import { execFileSync } from 'node:child_process'
import { cpSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { checkout } from '../support/cli.ts'
import { followPage } from '../support/follow-page.ts'
import { tempFolder } from '../support/host.ts'
import { installLabhost, pack } from '../support/install.ts'
import { readPage } from '../support/manual.ts'

function freshClone() {
  const clone = tempFolder()
  execFileSync('git', ['clone', '--quiet', checkout, clone])
  return clone
}

test.each([
  ['a tarball', pack],
  ['a git URL', () => `git+${pathToFileURL(freshClone())}`],
  ['the path of a fresh clone', freshClone],
])(
  'installed from %s, it runs the tutorial and the offline example, and loads a TypeScript plugin',
  async (_, source) => {
    const { folder, home, labhost } = await installLabhost(await source())
    // As on a fresh machine: labhost has to build a Python of its own.
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(LABHOST_|XDG_|NODE_OPTIONS|PYTHON$|VIRTUAL_ENV|CONDA_PREFIX)/.test(name),
    )
    const env = {
      ...Object.fromEntries(inherited),
      HOME: home,
      PATH: `${folder}/node_modules/.bin:${process.env.PATH}`,
    }
    expect(await followPage(readPage('docs/tutorial.md'), folder, env)).toBeGreaterThan(5)

    const examples = join(folder, 'node_modules/labhost/examples')
    expect(existsSync(join(folder, 'node_modules/labhost/dist/console/main.js'))).toBe(true)

    const ran = await labhost(['run', join(examples, 'offline.py')])
    expect(ran.stdout, ran.stderr).toContain('Doubling time: 1.5 h')
    expect(existsSync(/Saved a figure: (.*)/.exec(ran.stderr)[1])).toBe(true)

    cpSync(join(examples, 'dna-plugin'), folder, { recursive: true })
    const call = ['call', 'dna.gc_content', '{"sequence": "ggat"}']
    expect(await labhost(call)).toMatchObject({ status: 2, stderr: expect.stringContaining('labhost trust') })
    await labhost(['trust'])
    expect(await labhost(call)).toMatchObject({ status: 0, stdout: '{"result":{"fraction":0.5}}\n' })
  },
)
