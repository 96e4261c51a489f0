import { spawn } from 'node:child_process'
import { hash } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { python } from '../support/host.ts'

type Files = Record<string, string | Uint8Array>

interface Setting {
  /** Where the script is, if not at the top. */
  path?: string
  files?: Files
  args?: string[]
  stdin?: string
  env?: Record<string, string>
  /** The exit status under Python. */
  status?: number
  /** For a stderr that holds times or process numbers: what both must have. */
  stderr?: RegExp
}

const leftovers = /(^|\/)(__pycache__|labhost-figures|\.labhost|\.agents)(\/|$)/

/** Takes away the indentation of a program that stands in a test. Backslashes are Python's. */
export function py({ raw }: TemplateStringsArray): string {
  const source = raw[0].replace(/^\n/, '').trimEnd()
  const margin = /^ */.exec(source)[0]
  return `${source.replace(new RegExp(`^${margin}`, 'gm'), '')}\n`
}

export function userWith(files: Files, env = {}) {
  const PATH = [dirname(python), process.env.PATH].join(delimiter)
  return testUser(files, { LABHOST_SANDBOX: 'required', PATH, ...env })
}

export function filesIn(folder: string) {
  const paths = (readdirSync(folder, { recursive: true }) as string[]).filter(
    (path) => !leftovers.test(path) && statSync(join(folder, path)).isFile(),
  )
  return Object.fromEntries(paths.map((path) => [path, hash('sha256', readFileSync(join(folder, path)))]))
}

export async function runPython({ cwd, env }: ReturnType<typeof userWith>, args: string[], stdin = '') {
  // Unbuffered, so that a script and its children print in the order that a terminal shows.
  const child = spawn(python, ['-u', ...args], { cwd, env })
  child.stdin.on('error', () => {}).end(stdin)
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  return { stdout, stderr, status }
}

async function runBothWays(code: string | Uint8Array, { path = 'a.py', files, args = [], stdin, env }: Setting) {
  const [plain, hosted] = [0, 1].map(() => userWith({ ...files, [path]: code }, env))
  const running = hosted.start(['run', path, '--', ...args])
  running.child.stdin.end(stdin)
  const outcomes = await Promise.all([runPython(plain, [path, ...args], stdin), running.ended])
  return [plain, hosted].map(({ cwd }, index) => ({
    status: outcomes[index].status,
    stdout: outcomes[index].stdout.replaceAll(cwd, 'FOLDER'),
    stderr: outcomes[index].stderr.replaceAll(cwd, 'FOLDER'),
    files: filesIn(cwd),
  }))
}

/** The script gives the same under `labhost run` as under `python`. */
export function agrees(name: string, code: string | Uint8Array, setting: Setting = {}) {
  test(name, async () => {
    const [plain, hosted] = await runBothWays(code, setting)
    expect(plain.status, plain.stderr).toBe(setting.status ?? 0)
    const substance = ({ stderr, ...rest }) => ({
      ...rest,
      stderr: setting.stderr?.test(stderr) || stderr.replace(/^(labhost: |SystemExit: |Matplotlib is b).*\n/gm, ''),
    })
    expect(substance(hosted), hosted.stderr).toEqual(substance(plain))
    if (setting.stderr) expect(plain.stderr).toMatch(setting.stderr)
  })
}

/** The two cannot agree, and labhost says why. */
export function differs(name: string, code: string, words: RegExp, setting: Setting = {}) {
  test(name, async () => {
    const [plain, hosted] = await runBothWays(code, setting)
    expect(plain.status, plain.stderr).toBe(setting.status ?? 0)
    expect([hosted.status, hosted.stdout]).not.toEqual([plain.status, plain.stdout])
    expect(hosted.stderr).toMatch(words)
  })
}
