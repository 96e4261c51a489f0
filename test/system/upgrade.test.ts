import { hash } from 'node:crypto'
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test, vi } from 'vitest'
import { backUp } from '../../cli/upkeep/backup.ts'
import { migrate } from '../../core/store/migrate.ts'
import { coreMigrations } from '../../core/store/tables.ts'
import { testUser } from '../support/cli.ts'
import { replay, statusesOf, unzip } from '../support/crates.ts'
import { python, tempFolder, testHost } from '../support/host.ts'
import { openLab } from '../support/lab/lab.ts'
import { userOnSmallDisk } from '../support/small-disk.ts'
import { restore } from '../support/store/fixture.ts'

vi.setConfig({ testTimeout: 900_000 })

/** How many migrations the core of 0.1.0 has. */
const releasedFormat = 3

const filesIn = (dataDir) =>
  readdirSync(join(dataDir, 'sessions'), { recursive: true })
    .filter((path) => statSync(join(dataDir, 'sessions', path)).isFile())
    .sort()

/** The folder that 0.1.0 wrote. */
function oldFolder() {
  const folder = tempFolder()
  const dataDir = join(folder, 'data')
  restore('0.1.0', folder)
  return { folder, dataDir, files: filesIn(dataDir) }
}

function inStore(dataDir, work) {
  const store = new Sqlite(join(dataDir, 'labhost.db'))
  try {
    return work(store)
  } finally {
    store.close()
  }
}

/** Either 0.1.0 finds every file where it left it, or the check that it makes of the store turns it away. */
function expectSafeFromOldVersion({ dataDir, files }) {
  const opensStore = (store) => migrate(store, [{ id: 'core', migrations: coreMigrations.slice(0, releasedFormat) }])
  if (filesIn(dataDir).join() !== files.join()) expect(() => inStore(dataDir, opensStore)).toThrow('newer version')
}

/** Reads every artifact, reverts to every checkpoint, exports and replays. */
async function expectWhole({ folder, dataDir, files }, { replays = true } = {}) {
  const { host, close } = await openLab(folder)
  try {
    const moved = files.map((path) => path.replace(/\/(snapshots|checkpoints|tape)\//, '/blobs/$1/'))
    expect(filesIn(dataDir)).toEqual(moved.sort())
    const [study, pilot] = [await host.resumeSession('study'), await host.resumeSession('pilot')]
    const read = []
    for (const { call } of [study, pilot]) {
      for (const { artifact_id } of (await call('artifacts')).artifacts) {
        for (const { version_id, checksum, has_snapshot } of (await call('list_artifact_versions', { artifact_id }))
          .versions) {
          if (!has_snapshot) continue
          const { base64 } = await call('artifact_read', { version_id })
          read.push(hash('sha256', Buffer.from(base64, 'base64')) === checksum)
        }
      }
    }
    expect(read).toEqual(Array(8).fill(true))

    const { path, gaps } = await study.call('session_export', { format: 'crate' })
    const packed = Object.values(await unzip(path)).map((content) => hash('sha256', content))
    expect(gaps).toEqual([])
    expect(packed).toEqual(
      expect.arrayContaining(files.filter((file) => file.includes('/tape/')).map((file) => basename(file))),
    )
    if (replays) {
      const report = await replay(host, path, { kernelOptions: { python } })
      expect([report.status, statusesOf(report)]).toEqual([
        'identical',
        expect.arrayContaining(['total.svg identical']),
      ])
    }

    const counts = []
    for (const { checkpoint_id } of (await study.call('session_status')).checkpoints) {
      await study.call('session_revert', { checkpoint_id })
      counts.push(/TP53,(\d)/.exec(readFileSync(join(folder, 'workspace/counts.csv'), 'utf8'))[1])
    }
    expect(counts).toEqual(['5', '5', '4'])
  } finally {
    await close()
  }
}

test.runIf(process.platform === 'linux')('an upgrade that is killed at any step loses nothing', async () => {
  const calls = '?mkdir,?mkdirat,?rename,?renameat,?renameat2,fsync,pwrite64'
  const trace = join(tempFolder(), 'trace')
  const upgrade = ({ dataDir }, ...more) =>
    testUser({}, { LABHOST_DATA_DIR: dataDir }, ['strace', '-o', trace, '-y', '-e', `trace=${calls}`, ...more]).labhost(
      ['sessions'],
    )

  const whole = oldFolder()
  expect((await upgrade(whole)).status).toBe(0)
  const lines = readFileSync(trace, 'utf8').split('\n')

  // From the first write to the store, to the sync of the ledger's row that follows the last move.
  const lastMove = lines.findLastIndex((line) => line.includes('/blobs'))
  const end = lines.findIndex((line, index) => index > lastMove && /^fsync.*-wal>/.test(line))
  const seen = {}
  const steps = lines.slice(0, end + 1).flatMap((line) => {
    const call = /^\w+/.exec(line)[0]
    seen[call] = (seen[call] ?? 0) + 1
    const isStep = call === 'pwrite64' ? seen[call] % 15 === 0 : /\/sessions\/|-wal>/.test(line)
    return isStep ? `${call}:signal=KILL:when=${seen[call]}` : []
  })

  const states = new Set()
  for (const step of steps) {
    const old = oldFolder()
    expect((await upgrade(old, '-e', `inject=${step}`)).status, step).toBeNull()
    const state = filesIn(old.dataDir).filter((path) => path.includes('/blobs/')).length
    // On a copy, since opening the store would tidy what the kill has left.
    const dataDir = join(tempFolder(), 'data')
    cpSync(old.dataDir, dataDir, { recursive: true })
    expectSafeFromOldVersion({ ...old, dataDir })
    // A replay takes longer than all the rest, and its crate is the same each time.
    await expectWhole(old, { replays: !states.has(state) })
    states.add(state)
  }
  // Before the first of the four folders had moved, and after each.
  expect(states.size).toBe(5)
})

test('the drafts that 0.1.0 had left when it died are removed', async () => {
  const old = oldFolder()
  const id = dirname(dirname(old.files.find((path) => path.includes('/tape/'))))
  for (const draft of ['drafts/a', 'checkpoints/drafts/b', 'tape/draft-c']) {
    const file = join(old.dataDir, 'sessions', id, draft)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, 'half')
  }
  inStore(old.dataDir, (store) => store.exec("UPDATE sessions SET owner = 'proc_0000000000000000'"))
  await expectWhole(old)
})

test('hosts that start at once upgrade the folder once', async () => {
  const old = oldFolder()
  const user = testUser({}, { LABHOST_DATA_DIR: old.dataDir })
  const ended = await Promise.all([1, 2, 3].map(() => user.labhost(['sessions'])))
  expect(ended.map(({ status, stderr }) => `${status} ${stderr}`)).toEqual(['0 ', '0 ', '0 '])
  await expectWhole(old)
})

test('while another process has the store open, an upgrade is refused and changes nothing', async () => {
  const old = oldFolder()
  const other = new Sqlite(join(old.dataDir, 'labhost.db'))
  onTestFinished(() => void other.close())
  const ledger = () => other.prepare('SELECT * FROM migrations').all()
  const before = ledger()
  const { stderr } = await testUser({}, { LABHOST_DATA_DIR: old.dataDir }).labhost(['sessions'])
  expect(stderr).toMatch(/needs an upgrade.*Stop it, and try again/)
  expect([ledger(), filesIn(old.dataDir)]).toEqual([before, old.files])
  other.close()
  await expectWhole(old)
})

test('a backup that an upgrade overtakes is not kept', async () => {
  const { dataDir } = oldFolder()
  const { settings } = await testHost()
  // As on a network file system, where the upgrade cannot tell that the backup has the store open.
  const copy = Sqlite.prototype.backup
  const spy = vi.spyOn(Sqlite.prototype, 'backup').mockImplementation(async function (...args) {
    await copy.apply(this, args)
    inStore(dataDir, (store) => store.exec("INSERT INTO migrations VALUES ('blobs', 1, 'function')"))
  })
  onTestFinished(() => spy.mockRestore())
  const parent = tempFolder()
  await expect(backUp({ ...settings, dataDir }, join(parent, 'copy'), [])).rejects.toThrow('an upgrade moved files')
  expect(readdirSync(parent)).toEqual([])
})

test.runIf(process.platform === 'linux')(
  'an upgrade that runs out of room loses nothing, and is finished later',
  async () => {
    const user = await userOnSmallDisk()
    const [onDisk, other] = [join(user.seen, 'data'), join(user.seen, 'other')]
    const old = oldFolder()
    cpSync(old.dataDir, onDisk, { recursive: true })
    user.fill()
    const refusals = []
    for (;;) {
      const { status, stderr } = await user.labhost(['sessions'])
      if (status === 0) break
      expect(refusals.push(stderr)).toBeLessThan(50)
      rmSync(old.dataDir, { recursive: true })
      cpSync(onDisk, old.dataDir, { recursive: true })
      expectSafeFromOldVersion(old)
      truncateSync(other, statSync(other).size - 48 * 1024)
    }
    expect(refusals.length).toBeGreaterThan(1)
    expect(refusals.filter((message) => !/disk is full/.test(message))).toEqual([])
    rmSync(old.dataDir, { recursive: true })
    cpSync(onDisk, old.dataDir, { recursive: true })
    await expectWhole(old)
  },
)

test('a move that fails halfway says why, and goes on at the next start', async () => {
  const old = oldFolder()
  const [, last] = readdirSync(join(old.dataDir, 'sessions')).sort()
  const obstacle = join(old.dataDir, 'sessions', last, 'blobs')
  writeFileSync(obstacle, '')
  await expect(testHost({ dataDir: old.dataDir })).rejects.toThrow(
    /"blobs" failed, and goes on at the next start: EEXIST/,
  )
  rmSync(obstacle)
  expect(filesIn(old.dataDir)).not.toEqual(old.files)
  expectSafeFromOldVersion(old)
  await expectWhole(old)
})
