import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { newId } from '#lib/ids'
import { Ledger } from './ledger.ts'
import { Family } from './processes.ts'

const inCheckout = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url))

export const mcpServerScript = inCheckout('test/support/mcp-minimal-server.js')
export const scienceFixtures = inCheckout('plugins/science/fixtures')

/** The folder that a run lives in, and all that its processes share. */
export class Site {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'endurance-')))
  readonly dataDir = join(this.root, 'data')
  readonly tempDir = join(this.root, 'tmp')
  readonly backupDir = join(this.root, 'backup')
  /** Where the sessions that run over ssh have their files. */
  readonly targetDir = join(this.root, 'target')
  /** A web server that cells reach through the proxy. */
  readonly archive: string
  readonly token = newId('token') + newId('')
  readonly ledger = new Ledger()
  readonly family = new Family()
  readonly #env: NodeJS.ProcessEnv

  constructor({ mirror, archive, sshConfig }: Record<'mirror' | 'archive' | 'sshConfig', string>) {
    this.archive = archive
    const servers = join(this.root, 'servers.json')
    // The run's folder is among the arguments so that a server that is left behind can be recognised.
    const echo = { command: process.execPath, args: [mcpServerScript, this.root] }
    writeFileSync(servers, JSON.stringify({ mcpServers: { echo } }))
    for (const name of ['tmp', 'home', 'work']) mkdirSync(join(this.root, name))
    this.#env = {
      PATH: process.env.PATH,
      HOME: join(this.root, 'home'),
      TMPDIR: this.tempDir,
      LABHOST_CONFIG: inCheckout('test/endurance/host.config.ts'),
      LABHOST_DATA_DIR: this.dataDir,
      LABHOST_AGENT_TOKEN: this.token,
      LABHOST_KERNEL_PYTHON: process.env.LABHOST_TEST_PYTHON,
      LABHOST_MCP_CONFIG: servers,
      LABHOST_SCIENCE_MIRROR: mirror,
      ENDURANCE: JSON.stringify({ archive, sshConfig, root: this.targetDir }),
      LABHOST_SANDBOX: process.env.LABHOST_SANDBOX,
    }
  }

  /** Starts the compiled command. Its log is checked, and kept under `name`. */
  start(name: string, args: string[]): ChildProcessWithoutNullStreams {
    const child = spawn(process.execPath, ['--expose-gc', inCheckout('dist/cli/main.js'), ...args], {
      cwd: join(this.root, 'work'),
      env: this.#env,
    })
    createInterface(child.stderr).on('line', (line) => {
      appendFileSync(join(this.root, `${name}.log`), `${line}\n`)
      this.ledger.readLog(name, line)
    })
    process.once('exit', stop)
    child.once('exit', () => process.off('exit', stop))
    return child

    function stop(): void {
      child.kill('SIGKILL')
    }
  }
}
