import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import files from 'labhost/plugins/files'
import { describe, expect, test } from 'vitest'
import { nextApproval, tempFolder, testHost } from '../../../test/support/host.ts'
import { isHarmless, settingsIn } from './git-config.ts'

describe('a write that another program would run', () => {
  const repository = {
    '.git/HEAD': 'ref: refs/heads/main',
    '.git/config': '[core]\n\thooksPath = tools/hooks\n[include]\n\tpath = ../shared.ini\n',
    'tools/hooks/pre-push': '',
    'lib/bare/objects/x': '',
    'lib/bare/refs/x': '',
    'editor/notes.txt': '',
  }
  async function writer(options = {}) {
    const workspace = tempFolder(repository)
    symlinkSync('editor', join(workspace, '.vscode'))
    symlinkSync('../../check.sh', join(workspace, 'tools/hooks/post-merge'))
    const allowAll = [{ method: '*', decision: 'allow' as const }]
    const host = await testHost({
      plugins: [files],
      workspace,
      rules: allowAll,
      unattendedApproval: 'allow',
      ...options,
    })
    return { ...host, write: (path: string, content = 'x') => host.call('write_file', { path, content }) }
  }

  test('needs a person, whatever the rules allow', async () => {
    const mount = tempFolder({ 'repo/.git/HEAD': '' })
    const host = await writer({ mounts: [`${mount}:rw`] })
    const paths = [
      ...['.git/hooks/pre-commit', '.git/config', '.GIT/Config', '.git/commondir', '.mcp.json', 'a/b/.envrc'],
      ...['.vscode/tasks.json', 'editor/settings.json', '.claude/hooks/stop.sh', '.Rprofile', 'lab.code-workspace'],
      ...['tools/hooks/pre-commit', 'check.sh', 'shared.ini', '.pre-commit-config.yaml'],
      ...['new/.git', 'new/.git/config', 'new/.git/hooks/post-checkout', 'lib/bare/HEAD'],
      ...[`${mount}/.envrc`, `${mount}/repo/.git/hooks/pre-commit`, `${mount}/repo/.git/config`],
    ]
    for (const path of paths)
      await expect(host.write(path), path).rejects.toThrow(/needs a person.*outside the sandbox/)
    const edit = { path: '.git/config', old_string: '[core]', new_string: '[core]\nfsmonitor = x' }
    await expect(host.call('edit_file', edit)).rejects.toThrow(/needs a person/)
  })

  test('is no reason to ask about its neighbours, or about reading it', async () => {
    const host = await writer()
    for (const path of ['.gitignore', '.git/info/exclude', 'editor/extensions.json', 'hooks/config', 'refs/HEAD'])
      expect(await host.write(path), path).toMatchObject({ bytes: 1 })
    expect((await host.call('read_file', { path: '.git/config' })).content).toContain('hooksPath')
  })

  test('goes ahead once they allow it, and a script is executable', async () => {
    const host = await writer({ attended: true })
    const writing = host.write('.git/hooks/pre-commit', '#!/bin/sh\nruff check\n')
    const { id, scopes, input } = await nextApproval(host)
    expect([scopes, input.content]).toEqual([['once'], '#!/bin/sh\nruff check\n'])
    expect(existsSync(join(host.workspace, '.git/hooks'))).toBe(false)
    await host.answerApproval(id, { decision: 'allow' })
    await writing
    expect(statSync(join(host.workspace, '.git/hooks/pre-commit')).mode & 0o100).toBeTruthy()
  })
})

describe("Git's config", () => {
  const whatRuns = (text: string) => settingsIn(text).filter((setting) => !isHarmless(setting))

  test('is harmless after everyday work', () => {
    const cwd = tempFolder()
    const script = `git init -q && git config user.name 'A "B"' && git config user.email a@example.org &&
      git remote add origin git@example.org:lab/atlas.git && git config branch.v1.2.remote origin`
    execFileSync('sh', ['-c', script], { cwd })
    expect(whatRuns(readFileSync(join(cwd, '.git/config'), 'utf8'))).toEqual([])
  })

  test.each([
    '[core]\n\tfsmonitor = ./x',
    '[CORE]\r\nHooksPath=x\r\n',
    '[core] pager = x',
    '[user]\nname = a\n[alias] # \nemail = !x',
    '[remote "origin"]\nurl = ext::sh -c x',
    '[remote "origin"]\nurl = -oProxyCommand=x',
    '[remote "origin"]\nuploadpack = x',
    '[filter "a"]\nclean = x',
  ])('is not harmless with %j', (text) => expect(whatRuns(text)).not.toEqual([]))

  test('holds nothing for Git itself that was passed as harmless here and is not', () => {
    const file = join(tempFolder(), 'config')
    const pieces = ['[user]', '[alias]', '[core]', 'name = a', 'email=!x', 'pager = x', '\\', '#', '"', '\r', ' ']
    const texts = fc.array(fc.tuple(fc.constantFrom(...pieces), fc.constantFrom('\n', '\n', '')), { maxLength: 6 })
    fc.assert(
      fc.property(texts, (parts) => {
        const text = `[user]\n${parts.flat().join('')}\n`
        if (whatRuns(text).length > 0) return
        writeFileSync(file, text)
        const listed = execFileSync('sh', ['-c', 'git config -f "$0" -l --name-only 2>/dev/null || true', file])
        for (const name of listed.toString().split('\n').filter(Boolean)) expect(name).toMatch(/^user\.(name|email)$/)
      }),
    )
  })
})
