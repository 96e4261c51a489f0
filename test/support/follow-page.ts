import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import type { Page } from './manual.ts'

/** What differs from run to run: ids, hashes and times. */
const varying = /[0-9a-f]{12,}|\d{4}-\d\d-\d\dT[\d:]+Z/g

/** On a line of its own, `…` stands for any lines, and within one for any text. */
export function patternOf(shown: string): RegExp {
  const lineOf = (line: string) =>
    line
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replace(varying, (found) => `[0-9a-fTZ:-]{${found.length}}`)
      .replace(/ +/g, ' +')
      .replaceAll('…', '[^]*?')
  const lines = shown.split('\n').slice(0, -1)
  return RegExp(`^${lines.map((line) => (line === '…' ? '(?:.*\\n)*?' : `${lineOf(line)} *\\n`)).join('')}$`)
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Does what a reader does, in one shell: saves each titled block, and types each command. Returns their number. */
export async function followPage({ fences }: Page, cwd: string, env: NodeJS.ProcessEnv) {
  const port = await freePort()
  const here = (text: string) => text.replaceAll('8642', `${port}`).replaceAll('/home/me', env.HOME)
  const shell = spawn('bash', ['--norc'], { cwd, env })
  let output = ''
  shell.stdout.setEncoding('utf8').on('data', (text) => {
    output += text
  })
  shell.stdin.write('exec 2>&1\n')
  onTestFinished(async () => {
    shell.stdin.end('kill $(jobs -p); wait\n')
    await once(shell, 'close')
  })

  async function type(command: string, shown: string, fails: boolean) {
    output = ''
    shell.stdin.write(`{ ${command}\n} </dev/null; printf '\\0%s\\0' $?\n`)
    await vi.waitUntil(() => /\0\d+\0/.test(output), { timeout: 500_000 })
    const printed = () => output.replace(/\0\d+\0/, '').replace(/(?<=[^\n])$/, '\n')
    const check = () => expect(printed(), command).toMatch(patternOf(shown))
    await (command.endsWith('&') ? vi.waitFor(check, { timeout: 60_000 }) : check())
    expect(!output.includes('\x000\0'), `Whether "${command}" failed: ${output}`).toBe(fails)
  }

  let typed = 0
  for (const { language, marks, code } of fences) {
    const title = /^title="(.+)"$/.exec(marks)?.[1]
    if (title) writeFileSync(join(cwd, title), code)
    for (const [, command, shown] of language === 'console'
      ? here(code).matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)
      : []) {
      await type(command, shown, marks === 'fails')
      typed++
    }
  }
  return typed
}
