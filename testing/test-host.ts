import { mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { sessionFolders } from '../core/sessions/catalog.ts'
import { type Config, createHost, type Environment, type Host, type SessionHandle } from '../index.ts'
import type { Cell } from '../plugins/kernel/contract.ts'

export interface TestHostOptions extends Config {
  /** Added to this process's variables, of which those that configure labhost are left out. */
  env?: Environment
  /** An ask waits, for the test to answer it with `answerApproval`. */
  attended?: boolean
}

/** A real host in a temporary folder, with one session open. */
export interface TestHost extends Host {
  session: SessionHandle
  workspace: string
  /** What the host would have told its operator. */
  logs: string[]
  /** Calls a method in the session. Throws `HostError`. */
  call: SessionHandle['call']
  /** Runs a cell in the session's kernel. */
  run(code: string, options?: { timeout?: number; wait?: number }): Promise<Cell>
}

/**
 * @example
 * const host = await createTestHost({ plugins: [myPlugin] })
 * onTestFinished(() => host.close())
 * expect(await host.call('dna.gc_content', { sequence: 'GGAT' })).toEqual({ fraction: 0.5 })
 */
export async function createTestHost({ env, attended, ...config }: TestHostOptions = {}): Promise<TestHost> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true })
  const { workspace = config.team ? undefined : join(folder, 'workspace'), dataDir = join(folder, 'data') } = config
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('LABHOST_'))
  const logs: string[] = []
  try {
    const host = await createHost(
      { ...config, workspace, dataDir },
      {
        env: { ...Object.fromEntries(inherited), ...env },
        attended,
        ownCode: true,
        label: 'a test',
        log: (line) => logs.push(line),
      },
    )
    const session = await host.openSession()
    return {
      ...host,
      session,
      workspace: workspace ?? join(host.settings.dataDir, sessionFolders.workspace, session.id),
      logs,
      call: session.call,
      run: (code, options) => session.call('kernel.execute', { code, ...options }),
      close: () => host.close().finally(removeFolder),
    }
  } catch (error) {
    await removeFolder()
    throw error
  }
}
