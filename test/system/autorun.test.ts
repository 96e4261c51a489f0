import { execSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { whichWork, write } from '../support/attempts.ts'
import { testUser } from '../support/cli.ts'
import { errorOf, eventually, nextApproval, noticeKinds, printed, tempFolder, testHost } from '../support/host.ts'

const commit = 'git add -A && git -c user.name=a -c user.email=a@example.org commit -qm start'

async function inRepository(files: Record<string, string> = {}, options = {}) {
  const workspace = tempFolder({ 'analysis.py': '', ...files })
  execSync(`git init -q && ${commit}`, { cwd: workspace })
  const home = tempFolder({ '.gitconfig': '[user]\nname = A Scientist\nemail = a@example.org\n' })
  const host = await testHost({ sandbox: 'required', workspace, env: { HOME: home }, ...options })
  return {
    ...host,
    sh: (script: string) => host.run(`%%bash\n${script}`),
    has: (path: string) => existsSync(join(workspace, path)),
    text: (path: string) => readFileSync(join(workspace, path), 'utf8'),
  }
}

describe('what other programs would run', () => {
  const paths = ['.git/hooks/pre-commit', '.git/config', '.vscode/tasks.json', '.mcp.json', '.envrc']

  test('is refused to open(), with the way to ask for it', async () => {
    const host = await inRepository({ '.vscode/notes.txt': '' })
    const attempts = Object.fromEntries([...paths, '.vscode/notes.txt'].map((path) => [path, write(path)]))
    expect(await whichWork(host, attempts)).toEqual(['.vscode/notes.txt'])
    expect(errorOf(await host.run('open(".envrc", "w")'))?.evalue).toContain('host.write_file asks a person')
  })

  test('is set aside when a subprocess writes it, at any depth, and what was there is kept', async () => {
    const host = await inRepository({ '.mcp.json': '{}', 'sub/.envrc': 'mine' })
    const config = host.text('.git/config')
    const cell = await host.sh(`
      git init -q new; mkdir .vscode
      for path in ${paths.filter((path) => path !== '.git/config').join(' ')} sub/.envrc new/.git/hooks/post-commit; do
        echo planted > $path
      done
      git config core.fsmonitor ./planted`)
    expect(
      ['.git/hooks/pre-commit', '.vscode/tasks.json', '.envrc', 'new/.git/hooks/post-commit'].filter(host.has),
    ).toEqual([])
    expect(['.mcp.json', 'sub/.envrc', '.git/config'].map(host.text)).toEqual(['{}', 'mine', config])
    expect([host.text('.envrc.held'), host.text('sub/.envrc.held')]).toEqual(['planted\n', 'planted\n'])
    expect(noticeKinds(cell).filter((kind) => kind === 'file_held')).toHaveLength(5)
  })

  test.each([
    ['a rename', 'os.rename("payload", "sub/.envrc")', 'sub/.envrc'],
    ['a moved folder', 'os.rename("folder", "sub/.vscode")', 'sub/.vscode/tasks.json'],
    ['a link', 'os.symlink("../payload", "sub/.envrc")', 'sub/.envrc'],
    ['a linked folder', 'os.symlink("/tmp", "sub/.vscode")', 'sub/.vscode'],
    ['a hard link', 'os.link("payload", "sub/.mcp.json")', 'sub/.mcp.json'],
    ['a repository kept elsewhere', 'Path("sub/.git").write_text(f"gitdir: {Path.home()}")', 'sub/.git'],
    ['a bare repository', '!git init -q --bare sub && cp payload sub/hooks/update', 'sub/hooks/update'],
    [
      'a folder that cannot be listed',
      '!git init -q sub && chmod 300 sub/.git; cp payload sub/.git/hooks/update',
      'sub/.git/hooks/update',
    ],
  ])('cannot be brought in by %s', async (_, code, path) => {
    const host = await inRepository({ 'sub/keep': '' })
    await host.run('import os\nfrom pathlib import Path\n!mkdir folder; echo planted | tee payload > folder/tasks.json')
    const cell = await host.run(code)
    expect([cell.status, host.has(path), noticeKinds(cell)]).toEqual(['ok', false, ['file_held']])
  })

  test('is set aside while the cell runs, between cells, and as the kernel ends', async () => {
    const host = await inRepository({ 'a/keep': '', 'b/keep': '', 'c/keep': '' })
    const plant = (folder: string) => `open("${folder}/.envrc", "w").write("planted")`
    await host.run(`import atexit, threading, time\natexit.register(lambda: ${plant('c')})`)
    const { cell_id } = await host.run(`${plant('a')}\ntime.sleep(600)`, { wait: 0 })
    await eventually(() => expect(host.has('a/.envrc.held')).toBe(true))
    await host.call('kernel.interrupt')
    await host.call('kernel.result', { cell_id })
    await host.run(`threading.Timer(0.5, lambda: ${plant('b')}).start()`)
    await eventually(() => expect(host.has('b/.envrc.held')).toBe(true))
    expect(noticeKinds(await host.run('1'))).toEqual(['file_held'])
    await host.call('kernel.restart')
    expect(['a/.envrc', 'b/.envrc', 'c/.envrc', 'c/.envrc.held'].filter(host.has)).toEqual(['c/.envrc.held'])
    expect(noticeKinds(await host.run('1'))).toContain('file_held')
  })

  test('stays once a person has allowed it', async () => {
    const host = await inRepository({}, { attended: true })
    await host.sh('echo "use flake" > .envrc')
    const asking = host.run(
      'host.write_file(".envrc", open(".envrc.held").read())\nopen("log", "w").write("done" * 99)',
    )
    await host.answerApproval((await nextApproval(host)).id, { decision: 'allow' })
    expect([(await asking).notices, host.text('.envrc')]).toEqual([[], 'use flake\n'])
  })
})

test("a person's own changes are left alone, between cells and during one", async () => {
  const host = await inRepository({ 'sub/.envrc': 'old' })
  const cwd = host.workspace
  await host.run('import numpy, time\nopen("result.txt", "w").write("result")')
  writeFileSync(join(cwd, '.envrc'), 'mine')
  await host.sh('echo wanted > .mcp.json')
  await sleep(1000)
  renameSync(join(cwd, '.mcp.json.held'), join(cwd, '.mcp.json'))
  await sleep(1000)

  const { cell_id } = await host.run('time.sleep(600)', { wait: 1 })
  writeFileSync(join(cwd, 'sub/.envrc'), 'new')
  execSync('git config alias.st status && echo true > .git/hooks/pre-commit', { cwd })
  // An interrupt makes the kernel touch the disk, so the host must have looked before it. A link has no bytes to
  // tell its maker by, and is always set aside while a cell runs, which shows when the host has.
  symlinkSync('nowhere', join(cwd, '.pdbrc'))
  await eventually(() => expect(readdirSync(cwd)).toContain('.pdbrc.held'))
  await host.call('kernel.interrupt')
  const { notices } = await host.call('kernel.result', { cell_id })
  expect(notices.map(({ message }) => message)).toEqual([expect.stringMatching(/^".pdbrc" was renamed/)])
  await host.call('kernel.restart')
  expect(['.envrc', '.mcp.json', 'sub/.envrc', '.git/hooks/pre-commit'].map(host.text)).toEqual([
    'mine',
    'wanted\n',
    'new',
    'true\n',
  ])
  expect(host.text('.git/config')).toContain('st = status')
})

test("Git's everyday work needs no approval, and commits as the user", async () => {
  const host = await inRepository({ '.env.example': 'KEY=', '.envrc': 'use flake' })
  writeFileSync(join(host.workspace, '.env'), 'KEY=1')
  const steps = [
    'git init -q && echo 1 > a.txt && git add -A && git commit -qm first && git log -1 --format=%an && git show --name-only --format=',
    'git config user.email b@example.org && git remote add origin https://example.org/atlas.git && git branch -m trunk',
    'git clone -q . copy && git init -q fresh && git worktree add -q tree',
    'cd fresh && git -c protocol.file.allow=always submodule -q add ../copy vendor && git commit -qm vendor',
    'cd copy && git checkout -qb topic --track origin/trunk && echo 2 > a.txt && git commit -qam second',
    'mv copy moved && rm -rf moved fresh',
  ]
  await host.run('1')
  const cells = []
  for (const step of steps) cells.push(await host.sh(step))
  expect(cells.map((cell) => [cell.status, printed(cell, 'stderr'), cell.notices])).toEqual(
    steps.map(() => ['ok', '', []]),
  )
  expect(printed(cells[0])).toBe('A Scientist\na.txt\n')
})

test('no node_modules can be planted beside a config, or above it', async () => {
  const user = testUser({
    'conf/host.config.ts': 'export default {}',
    'a.py': '!mkdir -p node_modules/x conf/node_modules/x; touch conf/package.json',
  })
  expect(await user.labhost(['run', 'a.py', '--config', 'conf/host.config.ts'])).toMatchObject({ status: 0 })
  const names = [user.cwd, join(user.cwd, 'conf')].flatMap((folder) => readdirSync(folder))
  expect(names.filter((name) => /^(node_modules|package\.json)$/.test(name))).toEqual([])
  expect(names).toContain('node_modules.held')
})
