import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, rmSync, statfsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { testUser } from './cli.ts'
import { tempFolder } from './host.ts'

/** A user whose data folder is on a file system of 30 MB, which only their commands see. */
export async function userOnSmallDisk(config = {}) {
  const disk = tempFolder()
  const mount = 'mount -t tmpfs -o size=30m tmpfs "$0" && echo mounted && exec cat'
  const holder = spawn('unshare', ['-rm', 'sh', '-c', mount, disk], { stdio: ['pipe', 'pipe', 'inherit'] })
  onTestFinished(() => void holder.kill())
  const [said] = await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')])
  expect(String(said)).toBe('mounted\n')

  const cwd = tempFolder({ 'c.mjs': `export default ${JSON.stringify(config)}` })
  const enter = ['nsenter', '-t', String(holder.pid), '-U', '-m', '--preserve-credentials', `--wdns=${cwd}`]
  const user = testUser({}, { LABHOST_DATA_DIR: join(disk, 'data'), LABHOST_CONFIG: join(cwd, 'c.mjs') }, enter)
  const seen = `/proc/${holder.pid}/root${disk}`
  const free = () => statfsSync(seen).bavail * statfsSync(seen).bsize
  return {
    ...user,
    /** The disk, as this process can reach it. */
    seen,
    free,
    fill: () => expect(() => appendFileSync(join(seen, 'other'), Buffer.alloc(32e6))).toThrow('ENOSPC'),
    makeRoom: () => rmSync(join(seen, 'other')),
    audit: async (method: string) =>
      (await user.labhost(['audit', '--json', '--method', method])).stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  }
}
