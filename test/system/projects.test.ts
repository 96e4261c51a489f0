// A project works in the sandbox as it does outside.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { read, whichWork, write } from '../support/attempts.ts'
import { evaluate, noticeKinds, printed, python, tempFolder, testHost } from '../support/host.ts'

function checkouts() {
  const home = tempFolder({
    '.gitconfig': '[user]\nname = Tester\nemail = tester@example.org\n[github]\ntoken = hunter22\n',
    '.config/git/ignore': '*.swp\n',
    'main/analysis/a.py': '1\n',
    'main/analysis/.env.example': 'KEY=\n',
    'main/README': 'top\n',
    'main/.gitignore': '.env\n',
    'main/.env': 'KEY=1\n',
    'library/a.py': '1\n',
  })
  const git = (folder: string, ...args: string[]) =>
    execFileSync('git', ['-c', 'protocol.file.allow=always', ...args], {
      cwd: join(home, folder),
      env: { PATH: process.env.PATH, HOME: home },
      encoding: 'utf8',
      stdio: 'pipe',
    })
  for (const folder of ['library', 'main']) {
    git(folder, 'init', '-q')
    if (folder === 'main') git(folder, 'submodule', 'add', '../library', 'vendored')
    git(folder, 'add', '-A')
    git(folder, 'commit', '-qm', 'first')
  }
  git('main', 'worktree', 'add', '../branch')
  const hostIn = (folder: string) =>
    testHost({ sandbox: 'required', workspace: join(home, folder), env: { HOME: home } })
  return { home, git, hostIn }
}

describe('Git', () => {
  test.each([
    ['a checkout', 'main', 'analysis/a.py'],
    ['a folder within one', 'main/analysis', 'a.py'],
    ['a worktree', 'branch', 'analysis/a.py'],
    ['a submodule', 'main/vendored', 'a.py'],
  ])('diffs, adds and commits in %s', async (_, folder, file) => {
    const { home, git, hostIn } = checkouts()
    const host = await hostIn(folder)
    writeFileSync(join(home, folder, 'notes.swp'), '')
    const commands = `echo 2 >> ${file} && git diff --numstat && git add -A && git commit -qm second && git status -s`
    const cell = await host.run(
      `import subprocess\nsubprocess.run(${JSON.stringify(commands)}, shell=True, check=True);`,
    )
    expect([cell.status, noticeKinds(cell)], printed(cell, 'stderr')).toEqual(['ok', ['interpreter']])
    expect(git(folder, 'log', '-1', '--format=%an %s', '--numstat')).toMatch(/^Tester second\n\n1\t0\t\S*a.py\n$/)
    expect(git('main', 'worktree', 'list')).toContain('branch')
  })

  test('gives a folder no more of its checkout than it needs', async () => {
    const { home, hostIn } = checkouts()
    const attempts = {
      read: read('../README'),
      write: write('../README'),
      secret: read('../.env'),
      'another checkout': read('../../library/a.py'),
      token: 'os.system("git config github.token") == 0',
    }
    const host = await hostIn('main/analysis')
    expect(await whichWork(host, attempts)).toEqual(['read'])
    await host.run('open("../.git/hooks/pre-commit", "w").write("#!/bin/sh")')
    expect(await evaluate(host, 'import os\nos.path.exists("../.git/hooks/pre-commit")')).toBe(false)

    mkdirSync(join(home, 'forged'))
    writeFileSync(join(home, 'forged/.git'), `gitdir: ${home}/library/.git\n`)
    expect(await whichWork(await hostIn('forged'), { forged: read(`${home}/library/.git/HEAD`) })).toEqual([])
  })

  test('is told how to pass over a secret that it tracks', async () => {
    const { git, hostIn } = checkouts()
    git('main', 'add', '-f', '.env')
    git('main', 'commit', '-qm', 'with a secret')
    const host = await hostIn('main')
    const cell = await host.run('!git add -A')
    expect(cell.notices.map(({ message }) => message).join()).toContain(`git add -A -- . ':!.env'`)
    expect(await evaluate(host, `import os\nos.system("git add -A -- . ':!.env'")`)).toBe(0)
  })
})

describe('a package from pip install -e', () => {
  function install(environment: string, name: string) {
    const project = tempFolder({ 'pyproject.toml': '', [`src/${name}.py`]: 'answer = 42', '.env': 'KEY=1' })
    const where = 'import sysconfig; print(sysconfig.get_path("purelib"))'
    const packages = execFileSync(join(environment, 'bin/python'), ['-c', where], { encoding: 'utf8' }).trim()
    mkdirSync(join(packages, `${name}-1.dist-info`))
    const origin = { url: `file://${project}`, dir_info: { editable: true } }
    writeFileSync(join(packages, `${name}-1.dist-info/direct_url.json`), JSON.stringify(origin))
    // As with setuptools, a finder leads to the project, which is never on sys.path.
    const finder = `import sys, importlib.machinery
class Finder:
    def find_spec(name, *_): return importlib.machinery.PathFinder.find_spec(name, ["${project}/src"])
sys.meta_path.append(Finder)`
    writeFileSync(join(packages, `${name}_finder.py`), finder)
    writeFileSync(join(packages, `__editable__.${name}-1.pth`), `import ${name}_finder\n`)
    return project
  }

  function environmentIn(folder: string) {
    const environment = join(folder, '.venv')
    execFileSync(python, ['-m', 'venv', '--without-pip', environment])
    const where = ['-c', 'import sysconfig; print(sysconfig.get_path("purelib"))']
    const [own, tests] = [join(environment, 'bin/python'), python].map((each) =>
      String(execFileSync(each, where)).trim(),
    )
    writeFileSync(join(own, 'kernel.pth'), tests)
    return { environment, env: { LABHOST_KERNEL_PYTHON: join(environment, 'bin/python'), PYTHONPATH: tests } }
  }

  test('imports, and its project can be read but for its secrets', async () => {
    const { environment, env } = environmentIn(tempFolder())
    const project = install(environment, 'mylab')
    const host = await testHost({ sandbox: 'required', env })
    expect(await evaluate(host, 'import mylab\nmylab.answer')).toBe(42)
    const attempts = { write: write(`${project}/src/mylab.py`), secret: read(`${project}/.env`) }
    expect(await whichWork(host, attempts)).toEqual([])
  })

  test('in an environment that cells can write counts only if it was there before them', async () => {
    const workspace = tempFolder()
    const { environment, env } = environmentIn(workspace)
    install(environment, 'mylab')
    const host = await testHost({ sandbox: 'required', workspace, env })
    expect(await evaluate(host, 'import mylab\nmylab.answer')).toBe(42)

    const forged = install(environment, 'other')
    await host.call('kernel.restart', {})
    const cell = await host.run('import other')
    expect(cell.status).toBe('error')
    expect(cell.notices.map(({ message }) => message).join()).toContain(forged)
  })
})
