import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { read, whichWork, write } from '../support/attempts.ts'
import { replay, statusesOf } from '../support/crates.ts'
import { errorOf, evaluate, nextApproval, tempFolder, testHost } from '../support/host.ts'

const quoted = JSON.stringify

describe('a path outside the sandbox', () => {
  test('is explained, and a person can open it while the variables stay', async () => {
    const data = tempFolder({ 'my counts.csv': 'a,b', '.env': 'KEY=1', 'deep/er/id_rsa': 'key' })
    const file = join(data, 'my counts.csv')
    const host = await testHost({ sandbox: 'required', attended: true })
    await host.run('kept = 42')
    const failed = await host.run(read(file))
    expect(errorOf(failed)?.ename).toBe('FileNotFoundError')
    expect(failed.notices).toEqual([
      { kind: 'sandbox', message: expect.stringContaining(`host.request_mount(${quoted(file)})`) },
    ])
    await expect(host.call('read_file', { path: file })).rejects.toThrow('request_mount')

    const asking = evaluate(host, `host.request_mount(${quoted(data)})\nkept, ${read(file)}`)
    const approval = await nextApproval(host)
    expect(approval).toMatchObject({ method: 'request_mount', target: data })
    await host.answerApproval(approval.id, { decision: 'allow' })
    expect(await asking).toEqual([42, 'a,b'])

    writeFileSync(join(data, 'later.key'), 'key')
    const attempts = {
      read: read(file),
      write: write(file),
      create: write(join(data, 'new.txt')),
      'beside it': write(`${data}-beside`),
      ...Object.fromEntries(['.env', 'deep/er/id_rsa', 'later.key'].map((name) => [name, read(join(data, name))])),
    }
    expect(await whichWork(host, attempts)).toEqual(['read', 'beside it'])
    expect(existsSync(`${data}-beside`)).toBe(false)
    expect(await host.call('read_file', { path: file })).toMatchObject({ content: expect.stringContaining('a,b') })
    await expect(host.call('write_file', { path: file, content: '' })).rejects.toThrow()

    await host.call('kernel.restart', {})
    expect(await whichWork(host, attempts)).toEqual(['read', 'beside it'])
    expect(await whichWork(await host.openSession(), attempts)).not.toContain('read')
  })

  test('stays shut if the person says no', async () => {
    const file = join(tempFolder({ 'a.txt': 'a' }), 'a.txt')
    const host = await testHost({ sandbox: 'required', attended: true })
    const asking = host.run(`host.request_mount(${quoted(file)})`)
    await host.answerApproval((await nextApproval(host)).id, { decision: 'deny' })
    expect((await asking).status).toBe('error')
    expect(await whichWork(host, { read: read(file) })).toEqual([])
  })

  test('can be opened for writing, by a link, and its secrets are hidden from the very cell that asked', async () => {
    const data = tempFolder({ 'real/out.txt': '', 'real/sub/.env': 'KEY=1', 'single.txt': 'one' })
    symlinkSync('real', join(data, 'link'))
    const host = await testHost({ sandbox: 'required', unattendedApproval: 'allow' })
    const out = join(data, 'link/out.txt')
    await host.run(`host.request_mount(${quoted(join(data, 'link'))})`)
    expect(await whichWork(host, { read: read(out), write: write(out) })).toEqual(['read'])

    const attempts = {
      ask: `host.request_mount(${quoted(join(data, 'link'))}, writable=True)`,
      write: write(out),
      secret: read(join(data, 'real/sub/.env')),
      'moving the secret': `os.rename(${quoted(join(data, 'real/sub'))}, ${quoted(join(data, 'real/site-packages'))})`,
      neighbour: read(join(data, 'single.txt')),
      'ask for a file': `host.request_mount(${quoted(join(data, 'single.txt'))})`,
      file: read(join(data, 'single.txt')),
    }
    expect(await whichWork(host, attempts)).toEqual(['ask', 'write', 'ask for a file', 'file'])
    expect(readFileSync(out, 'utf8')).toBe('changed')

    await host.run(write(join(data, 'real/.envrc')))
    expect(existsSync(join(data, 'real/.envrc'))).toBe(false)
  })

  test('that was opened replays from a crate that has the mounts, where the folder is gone', async () => {
    const data = tempFolder({ 'counts.csv': '1,2' })
    const host = await testHost({ sandbox: 'required', unattendedApproval: 'allow' })
    await host.run(`folder = host.request_mount(${quoted(data)})["path"]`)
    await host.run('open("copy.csv", "w").write(open(folder + "/counts.csv").read())\nhost.save_artifact("copy.csv")')
    const { path, gaps } = await host.call('session_export', { format: 'crate', with_mounts: true })
    rmSync(data, { recursive: true })
    const report = await replay(host, path)
    expect([gaps, report.drift, statusesOf(report)]).toEqual([[], [], expect.arrayContaining(['copy.csv identical'])])
  })

  test("is never the home folder, a secret, the host's own files or the system's", async () => {
    const home = tempFolder({ '.ssh/config': '', '.config/tool/rc': '', 'bin/tool': '', 'data/a': '' })
    const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}` }
    const host = await testHost({ sandbox: 'required', unattendedApproval: 'allow', env })
    mkdirSync(join(host.workspace, 'inside'))
    const refused = [
      ...['~', '~/..', '/', '~/.ssh', '/proc', '/run', '/tmp', host.settings.dataDir, 'inside'].map((path) => ({
        path,
      })),
      ...['~/bin', '~/.config/tool'].map((path) => ({ path, writable: true })),
    ]
    for (const input of refused)
      await expect(host.call('request_mount', input), input.path).rejects.toThrow('Ask for a folder')
    await expect(host.call('request_mount', { path: '~/none' })).rejects.toMatchObject({ code: 'not_found' })

    const cell = await host.run('import os\nopen(os.path.expanduser("~/data/a"))')
    expect(cell.notices.at(-1)?.message).toContain(`host.request_mount("${home}/data/a")`)
    expect((await host.run(read(`${home}/.ssh/config`))).notices).toEqual([])
    expect((await host.run(read('missing.csv'))).notices).toEqual([])
    expect(await host.call('request_mount', { path: '~/data' })).toEqual({ path: `${home}/data`, writable: false })
  })
})
