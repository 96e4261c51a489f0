import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readSmallFile } from './file.ts'
import { Folder, loadOpenat } from './folder.ts'

function tree() {
  const root = fs.mkdtempSync(join(tmpdir(), 'no-follow-'))
  onTestFinished(() => fs.rmSync(root, { recursive: true }))
  for (const name of ['inside', 'outside']) fs.mkdirSync(join(root, name))
  fs.writeFileSync(join(root, 'outside/secret'), 'secret')
  return root
}

test.each([undefined, 'libc'])('a link that is swapped in for an open folder leads nowhere (via %s)', (via) => {
  const root = tree()
  Folder.open(root, 'inside', 'fail', loadOpenat(via)).use((folder) => {
    fs.renameSync(join(root, 'inside'), join(root, 'moved'))
    fs.symlinkSync('outside', join(root, 'inside'))
    expect(folder.find('secret')).toBeUndefined()
    folder.enter('a/b', 'make').use((inner) => inner.writeNew('new', Buffer.from('new'), 0o600))
    expect(fs.readFileSync(join(root, 'moved/a/b/new'), 'utf8')).toBe('new')
    fs.symlinkSync(join(root, 'outside'), join(root, 'moved/a/link'))
    expect(() => folder.enter('a/link')).toThrow(/ENOTDIR|ELOOP/)
    folder.removeTree('a')
    expect([...folder.entries()]).toEqual([])
  })
  expect(fs.readdirSync(join(root, 'outside'))).toEqual(['secret'])
})

test('only a small, regular file is read', () => {
  const root = tree()
  fs.symlinkSync('outside/secret', join(root, 'link'))
  execFileSync('mkfifo', [join(root, 'pipe')])
  expect(readSmallFile(join(root, 'outside/secret'), 6)?.toString()).toBe('secret')
  expect(readSmallFile(join(root, 'outside/secret'), 5)).toBeUndefined()
  for (const name of ['link', 'pipe', 'inside', 'missing']) expect(readSmallFile(join(root, name), 6)).toBeUndefined()
})
