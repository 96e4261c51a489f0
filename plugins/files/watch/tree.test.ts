import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import fc from 'fast-check'
import { secretPathsIn, watchTree } from 'labhost/plugins/files/contract'
import { expect, onTestFinished, test } from 'vitest'
import { tempFolder } from '../../../test/support/host.ts'

async function treeOf(names: string[], denied = {}) {
  const root = tempFolder(Object.fromEntries(names.map((name) => [name, ''])))
  const request = { root, workspace: root, skip: [], reserved: [], seconds: 60 }
  const tree = await watchTree({ ...request, denied: { read: [], write: [], ...denied } })
  onTestFinished(() => tree.close())
  const found = async (key: 'hidden' | 'readOnly') =>
    (await tree.look())[key].map((path) => relative(root, path)).sort()
  return { root, tree, found }
}

test('a rule about all that a folder holds takes the folder, and any other takes its files', async () => {
  const names = ['raw/a/b', 'raw.txt', 'x/1.bam', 'x/1.bam.bai', 'final/t', 'store/s', 'one/a', 'one/bb']
  const { root, found } = await treeOf(names, { read: ['raw/*', 'one/?', 'linked/*'], write: ['*.bam', 'final/*'] })
  symlinkSync('store', join(root, 'linked'))
  expect(await found('hidden')).toEqual(['linked', 'one/a', 'raw'])
  expect(await found('readOnly')).toEqual(['final', 'x/1.bam'])
  expect(await (await treeOf(['a'], { write: ['*'] })).found('readOnly')).toEqual([''])
})

test('a template is no secret', async () => {
  const { found } = await treeOf(['.env.example', 'a/.ENV.Sample', '.env.example.bak', '.ssh/.env.template'])
  expect(await found('hidden')).toEqual(['.env.example.bak', '.ssh'])
})

test('a secret whose path is not UTF-8 is reported, and other such files are no trouble', async () => {
  const { root, tree } = await treeOf([])
  const latin1 = (name: string) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')])
  mkdirSync(latin1('Zoë/plates'), { recursive: true })
  writeFileSync(latin1('Zoë/plates/1.csv'), '')
  expect((await tree.look()).unnamable).toEqual([])
  writeFileSync(latin1('Zoë/plates/.env'), '')
  expect((await tree.look()).unnamable).toEqual([`${root}/Zo\ufffd/plates/.env`])
})

test('a look made at once after any change finds what a new search does', async () => {
  const { root, found } = await treeOf([])
  const path = fc
    .array(fc.constantFrom('a', 'b', 'x.key'), { minLength: 1, maxLength: 3 })
    .map((parts) => join(root, ...parts))
  const changes = {
    make: (to: string) => [mkdirSync(dirname(to), { recursive: true }), writeFileSync(to, '')],
    remove: (to: string) => rmSync(to, { recursive: true }),
    move: (to: string, from: string) => renameSync(from, to),
  }
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(fc.constantFrom('make', 'make', 'remove', 'move'), path, path), { maxLength: 3 }),
      async (steps) => {
        for (const [change, to, from] of steps) {
          try {
            changes[change](to, from)
          } catch {
            // Not every change fits the tree as it stands.
          }
        }
        const looked = await found('hidden')
        expect(looked).toEqual((await secretPathsIn(root)).map(({ path }) => relative(root, path)).sort())
      },
    ),
  )
})
