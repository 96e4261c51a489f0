import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { createClient } from 'labhost/client'
import { onTestFinished } from 'vitest'
import { eventually, python, sandbox, tempFolder } from './host.ts'

export const checkout = fileURLToPath(new URL('../..', import.meta.url))
export const tokens = { agent: 'test-agent-token', operator: 'test-operator-token' }

type Env = Record<string, string | undefined>

/** The compiled command, for a user who has a home and a working folder of their own. `through` is a program that runs it. */
export function testUser(
  files: Record<string, string | Uint8Array> = {},
  variables: Env = {},
  through: string[] = [],
  built = checkout,
) {
  const home = tempFolder()
  const cwd = tempFolder(files)
  const dataDir = join(home, 'data')
  const inherited = Object.entries(process.env).filter(([name]) => !/^(LABHOST_|XDG_|VITEST|NODE_OPTIONS)/.test(name))
  const env = {
    ...Object.fromEntries(inherited),
    HOME: home,
    LABHOST_DATA_DIR: dataDir,
    LABHOST_KERNEL_PYTHON: python,
    LABHOST_SANDBOX: sandbox,
    ...variables,
  }

  function start(args: string[], more: Env = {}) {
    const [program, ...rest] = [...through, process.execPath, join(built, 'dist/cli/main.js'), ...args]
    const child = spawn(program, rest, {
      cwd,
      env: { ...env, ...more },
    })
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text
      })
    }
    const ended = once(child, 'close').then(([status]) => ({
      ...output,
      status,
      json: () => JSON.parse(output.stdout),
    }))
    onTestFinished(async () => {
      child.kill('SIGKILL')
      await ended
    })
    return { child, output, ended }
  }

  function labhost(args: string[], more?: Env) {
    const { child, ended } = start(args, more)
    child.stdin.end()
    return ended
  }

  async function serve(args: string[] = [], more: Env = {}) {
    const running = start(['serve', '--port', '0', ...args], {
      LABHOST_AGENT_TOKEN: tokens.agent,
      LABHOST_OPERATOR_TOKEN: tokens.operator,
      ...more,
    })
    const url = await eventually(() => {
      const found = /http:\S+/.exec(running.output.stdout)?.[0]
      if (!found) throw new Error(`The host is not serving: ${running.output.stderr}`)
      return found
    })
    return { ...running, url, client: createClient({ url, token: tokens.agent }) }
  }

  return { home, cwd, dataDir, env, start, labhost, serve }
}
