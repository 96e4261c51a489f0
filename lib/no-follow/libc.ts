import { closeSync, constants, fstatSync, type Stats } from 'node:fs'
import { createRequire } from 'node:module'
import { getSystemErrorName } from 'node:util'
import type Koffi from 'koffi'
import { type At, type Entry, kindOf, type Openat } from './openat.ts'

const { O_RDONLY, O_DIRECTORY, O_NONBLOCK, O_NOFOLLOW, O_SYMLINK } = constants
const linuxPathOnly = 0o10000000

/** All that differs between the two C libraries. Linux is here so that the rest can be tested there. */
const abi =
  process.platform === 'darwin'
    ? {
        library: '/usr/lib/libSystem.B.dylib',
        closeOnExec: 0x1000000,
        removeFolder: 0x80,
        entryItself: O_SYMLINK | O_NONBLOCK,
        // On Intel the plain names still return the old, 32-bit directory entry.
        direntSuffix: process.arch === 'x64' ? '$INODE64' : '',
        typeOffset: 20,
      }
    : {
        library: 'libc.so.6',
        closeOnExec: 0o2000000,
        removeFolder: 0x200,
        entryItself: linuxPathOnly | O_NOFOLLOW,
        direntSuffix: '',
        typeOffset: 18,
      }

const unknownType = 0
const kindsByType: Record<number, Entry['kind']> = { 4: 'folder', 8: 'file', 10: 'link' }

/** For macOS, whose `/dev/fd/N` cannot be followed by a name. */
export function throughLibc(): Openat {
  // Only here, since Linux has no need of it.
  const koffi: typeof Koffi = createRequire(import.meta.url)('koffi')
  const libc = koffi.load(abi.library)
  // It must be declared variadic: on Apple silicon the mode travels on the stack.
  const openat = libc.func('int openat(int, const char *, int, ...)')
  const mkdirat = libc.func('int mkdirat(int, const char *, unsigned int)')
  const unlinkat = libc.func('int unlinkat(int, const char *, int)')
  const renameat = libc.func('int renameat(int, const char *, int, const char *)')
  const linkat = libc.func('int linkat(int, const char *, int, const char *, int)')
  const fdopendir = libc.func(`fdopendir${abi.direntSuffix}`, 'void *', ['int'])
  const readdir = libc.func(`readdir${abi.direntSuffix}`, 'void *', ['void *'])
  const closedir = libc.func('int closedir(void *)')

  function checked(result: number): number {
    if (result < 0) throw lastError()
    return result
  }

  function lastError(): Error {
    const code = getSystemErrorName(-koffi.errno())
    return Object.assign(new Error(code), { code })
  }

  const open: Openat['open'] = (at, flags, mode = 0) => checked(openat(...at, flags | abi.closeOnExec, 'int', mode))

  function stat(at: At): Stats {
    const descriptor = open(at, abi.entryItself)
    try {
      return fstatSync(descriptor)
    } finally {
      closeSync(descriptor)
    }
  }

  function nextEntry(stream: unknown): bigint | null {
    koffi.errno(0)
    const entry = readdir(stream)
    if (!entry && koffi.errno() !== 0) throw lastError()
    return entry
  }

  return {
    open,
    stat,
    mkdir: (at) => checked(mkdirat(...at, 0o777)),
    unlink: (at) => checked(unlinkat(...at, 0)),
    rmdir: (at) => checked(unlinkat(...at, abi.removeFolder)),
    rename: (from, to) => checked(renameat(...from, ...to)),
    link: (from, to) => checked(linkat(...from, ...to, 0)),
    *entries(folder) {
      // The stream takes over the descriptor that it is given.
      const own = open([folder, '.'], O_RDONLY | O_DIRECTORY)
      const stream = fdopendir(own)
      try {
        if (!stream) throw lastError()
        for (let entry = nextEntry(stream); entry; entry = nextEntry(stream)) {
          const type: number = koffi.decode(entry, abi.typeOffset, 'uint8_t')
          const name = koffi.decode.string(entry + BigInt(abi.typeOffset + 1))
          if (name === '.' || name === '..') continue
          yield { name, kind: type === unknownType ? kindOf(stat([folder, name])) : (kindsByType[type] ?? 'other') }
        }
      } finally {
        if (stream) closedir(stream)
        else closeSync(own)
      }
    },
  }
}
