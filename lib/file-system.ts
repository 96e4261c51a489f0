import { execFileSync } from 'node:child_process'
import { realpathSync, statfsSync } from 'node:fs'

/** By the magic numbers that Linux reports from statfs. */
const localOnLinux = {
  bcachefs: 0xca451a4e,
  btrfs: 0x9123683e,
  ecryptfs: 0xf15f,
  exfat: 0x2011bab0,
  ext: 0xef53,
  f2fs: 0xf2f52010,
  jfs: 0x3153464a,
  ntfs: 0x7366746e,
  overlay: 0x794c7630,
  ramfs: 0x858458f6,
  tmpfs: 0x01021994,
  xfs: 0x58465342,
  zfs: 0x2fc12fc1,
}

/** Whether a folder is known to be on this machine's own disk. NFS, Lustre, FUSE, 9p and all that is unknown are not. */
export function isLocal(folder: string): boolean {
  if (process.platform !== 'darwin') return isLocalType(statfsSync(folder).type)
  // macOS numbers its file systems as it loads them, so only their names say anything.
  return isLocalMount(execFileSync('/sbin/mount', { encoding: 'utf8' }), realpathSync(folder))
}

export function isLocalType(magic: number): boolean {
  return Object.values(localOnLinux).includes(magic >>> 0)
}

/** `mounts` has lines such as `/dev/disk3s5 on /System/Volumes/Data (apfs, local, journaled)`. */
export function isLocalMount(mounts: string, folder: string): boolean {
  const [nearest] = [...mounts.matchAll(/ on (\/.*) \((\w+)[^(]*$/gm)]
    .map(([, point = '', type]) => ({ point: point.replace(/\/?$/, '/'), type }))
    .filter(({ point }) => `${folder}/`.startsWith(point))
    .sort((a, b) => b.point.length - a.point.length)
  return nearest?.type === 'apfs' || nearest?.type === 'hfs'
}
