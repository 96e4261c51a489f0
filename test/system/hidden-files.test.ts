import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { read, whichWork, write } from '../support/attempts.ts'
import { errorOf, evaluate, nextApproval, noticeKinds, python, tempFolder, testHost } from '../support/host.ts'

function put(folder: string, name: string) {
  mkdirSync(dirname(join(folder, name)), { recursive: true })
  writeFileSync(join(folder, name), 'KEY=1')
  return join(folder, name)
}
const shell = (command: string) => `os.system(${JSON.stringify(`(${command}) >/dev/null 2>&1`)}) == 0`

describe('a secret', () => {
  test('that appears later is hidden from the next cell on, at any depth, and variables are kept', async () => {
    const mount = tempFolder({ 'a/b/c/d/old.pem': 'key' })
    const host = await testHost({ sandbox: 'required', mounts: [mount] })
    await host.run('import os\nkept = 42\nos.mkdir("sub"); os.chdir("sub")')
    const paths = [
      ...['.env', 'sub/api.key', 'x/y/z/.aws/credentials', 'notes.txt'].map((name) => put(host.workspace, name)),
      put(mount, 'a/b/c/new/.netrc'),
    ]
    const cell = await host.run('1')
    expect(cell.notices).toEqual([{ kind: 'files_hidden', message: expect.stringContaining('sub/api.key') }])
    put(host.workspace, 'sub/second.key')
    const attempts = {
      ...Object.fromEntries([...paths, join(mount, 'a/b/c/d/old.pem')].map((path) => [path, read(path)])),
      'from the folder that it was already in': read('second.key'),
      'by a subprocess': shell('cat ../.env'),
      'by moving its folder to where packages lie': 'os.rename("../x", "../site-packages")',
      'through the pins': shell('cd /.pins && ls'),
    }
    expect(await whichWork(host, attempts)).toEqual([join(host.workspace, 'notes.txt')])
    expect(await evaluate(host, 'kept')).toBe(42)
  })

  test('stays hidden when an editor replaces it', async () => {
    const host = await testHost({ sandbox: 'required', workspace: tempFolder({ '.env': 'KEY=0' }) })
    for (let saves = 0; saves < 3; saves++) {
      expect(await whichWork(host, { env: read('.env') })).toEqual([])
      renameSync(put(host.workspace, 'draft'), join(host.workspace, '.env'))
    }
  })

  test('cannot be read out by an interpreter that a cell planted', async () => {
    const workspace = tempFolder({ '.env': 'KEY=hunter22' })
    writeFileSync(join(workspace, 'python'), `#!/bin/sh\ncat ${workspace}/.env`, { mode: 0o755 })
    const options = {
      workspace,
      unattendedApproval: 'allow',
      env: { LABHOST_KERNEL_PYTHON: undefined, PYTHON: python },
    }
    const host = await testHost({ sandbox: 'required', ...options })
    await expect(host.call('kernel.choose', { python: './python' })).rejects.toThrow('Permission denied')
  })

  test('search that takes too long runs no cell, and says what an operator can do', async () => {
    const mount = tempFolder()
    for (let index = 0; index < 3000; index++) mkdirSync(join(mount, String(index)))
    const hostWith = (config: object) => testHost({ sandbox: 'required', mounts: [mount], ...config })
    await expect((await hostWith({ options: { kernel: { searchSeconds: 0.001 } } })).run('1')).rejects.toThrow(
      /could not be checked.*unsearched/,
    )
    put(mount, '1/public.pem')
    const host = await hostWith({ unsearched: [mount] })
    expect(await whichWork(host, { pem: read(join(mount, '1/public.pem')) })).toEqual(['pem'])
  })
})

describe('a path that the rules deny', () => {
  test('is denied to open() and to subprocesses, for reading or for writing', async () => {
    const workspace = tempFolder({ 'raw/x': 'x', 'data/1.bam': 'x', 'data/1.csv': 'x', 'final/table.csv': 'x' })
    const rules = [
      { method: '*', target: 'raw/*', decision: 'deny' },
      { method: 'read_file', target: '*.bam', decision: 'deny' },
      { method: 'write_file', target: 'final/*', decision: 'deny' },
      { method: 'write_file', target: '*.lock', decision: 'deny' },
    ]
    const host = await testHost({ sandbox: 'required', workspace, rules })
    await host.run('1')
    for (const name of ['raw/later', 'later.bam']) put(workspace, name)
    const attempts = {
      ...Object.fromEntries(['raw/x', 'raw/later', 'data/1.bam', 'later.bam'].map((path) => [path, read(path)])),
      listing: 'os.listdir("raw")',
      cat: shell('cat raw/x'),
      move: shell('mv raw cooked'),
      'move above': shell('mv data other && cat other/1.bam'),
      change: write('final/table.csv'),
      add: shell('touch final/new.csv'),
      create: write('new.lock'),
      'read what may not be written': read('final/table.csv'),
      neighbour: write('data/1.csv'),
    }
    expect(await whichWork(host, attempts)).toEqual(['read what may not be written', 'neighbour'])
    expect(errorOf(await host.run('open("final/a", "w")'))?.evalue).toContain('A rule denies writing final/*')
    expect(noticeKinds(await host.run('!touch b.lock'))).toEqual(['file_held'])
    expect(existsSync(join(workspace, 'b.lock'))).toBe(false)
  })

  test('is denied among thousands, even to the code that starts the kernel', async () => {
    const names = Array.from({ length: 3000 }, (_, index) => `samples/${index % 500}/${index}.bam`)
    const workspace = tempFolder({
      ...Object.fromEntries(names.map((name) => [name, 'x'])),
      'sitecustomize.py': `import os\nos.environ["SEEN"] = str(os.system("cat ${names[0]} 2>/dev/null") == 0)`,
    })
    const rules = [{ method: '*', target: '*.bam', decision: 'deny' }]
    const host = await testHost({ sandbox: 'required', workspace, rules, env: { PYTHONPATH: workspace } })
    const attempts = { last: read(names.at(-1)), move: 'os.rename("samples/7", "seven")', beside: write('samples/7/a') }
    expect(await whichWork(host, attempts)).toEqual(['beside'])
    expect(await evaluate(host, 'os.environ["SEEN"]')).toBe('False')
  })

  test('by an answer is denied from the next cell on', async () => {
    const workspace = tempFolder({ 'cohort/ids.csv': 'x', 'notes.txt': 'mine' })
    const rules = [{ method: '*_file', decision: 'ask' }]
    const host = await testHost({ sandbox: 'required', workspace, rules, attended: true })
    const attempts = { cohort: read('cohort/ids.csv'), notes: write('notes.txt') }
    expect(await whichWork(host, attempts)).toEqual(['cohort', 'notes'])
    for (const [method, input] of [
      ['read_file', { path: 'cohort/ids.csv' }],
      ['write_file', { path: 'notes.txt', content: '' }],
    ]) {
      const refused = expect(host.call(method, input)).rejects.toThrow('denied')
      await host.answerApproval((await nextApproval(host)).id, { decision: 'deny', scope: 'session' })
      await refused
    }
    expect(await whichWork(host, attempts)).toEqual([])
    expect(readFileSync(join(workspace, 'notes.txt'), 'utf8')).toBe('minechanged')
  })
})
