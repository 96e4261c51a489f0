// The system calls that Node lacks.
import { readSync } from 'node:fs'
import type { Socket } from 'node:net'
import { constants } from 'node:os'
import { getSystemErrorName } from 'node:util'
import koffi from 'koffi'

const MSG_DONTWAIT = 0x40
const MSG_CMSG_CLOEXEC = 0x40000000
const O_CLOEXEC = 0o2000000
const F_SETPIPE_SZ = 1031
const SPLICE_F_NONBLOCK = 2
const SOL_SOCKET = 1
const SO_ERROR = 4
const pipeBytes = 2 ** 20

const iovec = koffi.struct({ base: 'void *', length: 'size_t' })
const msghdr = koffi.struct({
  name: 'void *',
  nameLength: 'uint',
  parts: koffi.pointer(iovec),
  partCount: 'size_t',
  control: 'void *',
  controlLength: 'size_t',
  flags: 'int',
})
const cmsghdr = koffi.struct({ length: 'size_t', level: 'int', type: 'int' })

const libc = koffi.load(null)
const recvmsg = libc.func('recvmsg', 'long', ['int', koffi.pointer(msghdr), 'int'])
const splice = libc.func('long splice(int, void *, int, void *, size_t, uint)')
const getsockopt = libc.func('int getsockopt(int, int, int, _Out_ int *, _Inout_ uint *)')

/** It is empty between calls, so one serves every connection. */
const [pipeOut, pipeIn] = openPipe()

function openPipe(): [number, number] {
  const ends: [number, number] = [-1, -1]
  if (libc.func('int pipe2(_Out_ int *, int)')(ends, O_CLOEXEC) < 0) throw lastError()
  libc.func('int fcntl(int, int, ...)')(ends[1], F_SETPIPE_SZ, 'int', pipeBytes)
  return ends
}

/** Takes one byte, and returns the descriptor that came with it, or else null. Undefined if nothing has come yet. */
export function receiveDescriptor(channel: Socket): number | null | undefined {
  const headerBytes = koffi.sizeof(cmsghdr)
  const control = Buffer.alloc(headerBytes + 4, 0xff)
  const parts = { base: Buffer.alloc(1), length: 1 }
  const message = { name: null, nameLength: 0, parts, partCount: 1, control, controlLength: control.length, flags: 0 }
  if (recvmsg(descriptorOf(channel), message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 && wouldBlock()) return undefined
  const descriptor = koffi.decode(control, headerBytes, 'int')
  return descriptor < 0 ? null : descriptor
}

/**
 * Moves what has arrived on one socket to the other, with no copy, and says whether there may be more.
 * Neither may hold bytes in Node's own buffers, which would be overtaken.
 */
export function moveWaitingBytes(source: Socket, sink: Socket): boolean {
  const taken = splice(descriptorOf(source), null, pipeIn, null, pipeBytes, SPLICE_F_NONBLOCK)
  // An error is given only once, so Node would see a clean end.
  if (taken < 0 && !wouldBlock()) source.destroy(lastError())
  if (taken <= 0) return false
  const left = taken - Math.max(0, splice(pipeOut, null, descriptorOf(sink), null, taken, SPLICE_F_NONBLOCK))
  if (left === 0) return true
  const rest = Buffer.allocUnsafe(left)
  readSync(pipeOut, rest)
  sink.write(rest)
  return false
}

/** Node reports a clean end if a reset comes together with the last bytes. The system still has the error. */
export function wasReset(socket: Socket): boolean {
  const error = [0]
  getsockopt(descriptorOf(socket), SOL_SOCKET, SO_ERROR, error, [4])
  return error[0] === constants.errno.ECONNRESET
}

function descriptorOf(socket: Socket): number {
  return (socket as unknown as { _handle: { fd: number } | null })._handle?.fd ?? -1
}

function wouldBlock(): boolean {
  return koffi.errno() === constants.errno.EAGAIN
}

function lastError(): Error {
  return new Error(getSystemErrorName(-koffi.errno()))
}
