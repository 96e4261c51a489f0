import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { isLocalMount, isLocalType } from '#lib/file-system'
import { tempFolder } from '../../test/support/host.ts'
import { parseConfig, resolveSettings } from '../config/settings.ts'
import { openStore } from './open.ts'

async function open() {
  const store = await openStore(resolveSettings(parseConfig({ dataDir: tempFolder() }), { env: {} }), [])
  onTestFinished(store.close)
  store.$client.exec('CREATE TABLE notes (text)')
  return store
}

test('commits are synced by default, also after an exception to that has failed', async () => {
  const { $client, commits } = await open()
  const level = () => $client.pragma('synchronous', { simple: true })
  expect([level(), commits.inGroup(level), commits.beforeReply(level), level()]).toEqual([2, 1, 1, 2])
  expect(() => commits.inGroup(() => $client.exec('nonsense'))).toThrow()
  expect(level()).toBe(2)
})

test('writes that meet a locked store wait, and are made in order', async () => {
  const { $client, room } = await open()
  const other = new Sqlite($client.name).exec('BEGIN IMMEDIATE')
  $client.pragma('busy_timeout = 0')
  const note = (text: string) => room.eventually(() => $client.prepare('INSERT INTO notes VALUES (?)').run(text))
  expect(note('first')).toBe(false)
  other.close()
  expect([note('second'), room.flush()]).toEqual([false, true])
  expect($client.prepare('SELECT text FROM notes').pluck().all()).toEqual(['first', 'second'])
})

test.each([
  ['ext4', 0xef53, true],
  ['Btrfs, as a signed number', 0x9123683e | 0, true],
  ['NFS', 0x6969, false],
  ['Lustre', 0x0bd00bd0, false],
  ['FUSE', 0x65735546, false],
  ['9p', 0x01021997, false],
  ['one that is unknown', 0x12345678, false],
])('a folder on %s is local or not', (_, magic, isLocal) => {
  expect(isLocalType(magic)).toBe(isLocal)
})

const macMounts = `/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)
/dev/disk3s5 on /System/Volumes/Data (apfs, local, journaled, nobrowse, protect)
//me@files/lab on /Volumes/lab (2024) (smbfs, nodev, nosuid, mounted by me)
me@login:/home on /Users/me/cluster (macfuse, nodev, nosuid, synchronous, mounted by me)
`

test.each([
  ['/Users/me/Library/labhost', true],
  ['/Users/me/cluster-notes', true],
  ['/Users/me/cluster', false],
  ['/Volumes/lab (2024)/data', false],
])('on macOS %s is judged by its nearest mount', (folder, isLocal) => {
  expect(isLocalMount(macMounts, folder)).toBe(isLocal)
})
