import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  opendirSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
} from 'node:fs'
import { type At, descriptorFolder, kindOf, type Openat } from './openat.ts'

const pathOf = ([folder, name]: At): string => `${descriptorFolder}/${folder}/${name}`

/** Linux resolves `/proc/self/fd/N` to the open folder itself, wherever it has been moved. */
export function throughProc(): Openat {
  if (!existsSync(descriptorFolder)) throw new Error('/proc is not mounted')
  return {
    open: (at, flags, mode) => openSync(pathOf(at), flags, mode),
    stat: (at) => lstatSync(pathOf(at)),
    mkdir: (at) => mkdirSync(pathOf(at)),
    unlink: (at) => unlinkSync(pathOf(at)),
    rmdir: (at) => rmdirSync(pathOf(at)),
    rename: (from, to) => renameSync(pathOf(from), pathOf(to)),
    link: (from, to) => linkSync(pathOf(from), pathOf(to)),
    *entries(folder) {
      const directory = opendirSync(pathOf([folder, '.']), { bufferSize: 512 })
      try {
        for (let entry = directory.readSync(); entry; entry = directory.readSync())
          yield { name: entry.name, kind: kindOf(entry) }
      } finally {
        directory.closeSync()
      }
    },
  }
}
