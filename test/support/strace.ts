import { readFileSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { eventually } from './host.ts'

const traced = [
  'openat,read,write,writev,pwrite64,pwritev,sendto,sendfile,copy_file_range,ftruncate,truncate,fsync,fdatasync,syncfs',
  '?mkdir,mkdirat,?rename,renameat,renameat2,?link,linkat,?symlink,symlinkat,?unlink,unlinkat,?rmdir,exit_group',
]

/** Runs a program, and records the calls that its own threads make to the system. Its children are let go. */
export function underStrace(file: string) {
  return ['strace', '-D', '-f', '-b', 'execve', '-yy', '-z', '-s', '400', '-o', file, '-e', `trace=${traced.join()}`]
}

/** Waits until strace has seen the end of the program. */
export function wholeTrace(file: string) {
  return eventually(() => {
    const trace = readFileSync(file, 'utf8')
    const pid = /^\d+/.exec(trace)?.[0]
    if (!new RegExp(`^${pid} +\\+\\+\\+ (exited|killed)`, 'm').test(trace))
      throw new Error('The program is still running.')
    return trace
  })
}

export interface Reply {
  /** The route or method that it answers. A command's output and its exit answer `command`. */
  to: string
  /** What a power cut at that moment could have lost. */
  unsynced: string[]
  /** Whether the host reached outside for the request before it had synced the store. */
  ranUnrecorded: boolean
  /** How often the store was synced since the request. */
  storeSyncs: number
}

/** They mean nothing once their processes have gone, or hold no data. */
const passing = /\/(machines|processes)(\/|$)|[./]lock$|-shm$|-journal$|\/reserve(\.probe)?$|\/drafts$/
const isStore = (path: string) => /\/labhost\.db(-wal)?$/.test(path)

/** An MCP reply is a stream, whose head goes out before the work is done. */
const isAnswer = (text: string) =>
  text.includes('event: message') || (/^(HTTP\/1\.1 |\{)/.test(text) && !text.includes('text/event-stream'))

/** What is on the disk for certain, as the calls to the system tell it. */
class Disk {
  /** Files whose bytes, and names whose folders, have changed since they were synced. */
  readonly bytes = new Set<string>()
  readonly names = new Set<string>()
  readonly existing: Set<string>
  /** The names that a caller may have been told of, so that their removal is a change too. */
  told: Set<string>

  constructor(existing: string[]) {
    this.existing = new Set(existing)
    this.told = new Set(existing)
  }

  create(path: string) {
    if (!this.existing.has(path)) this.names.add(path)
    this.existing.add(path)
  }

  link(from: string, to: string) {
    this.existing.add(to)
    this.names.add(to)
    if (this.bytes.has(from)) this.bytes.add(to)
    else this.bytes.delete(to)
  }

  rename(from: string, to: string) {
    for (const set of [this.bytes, this.names, this.existing])
      for (const path of [...set]) if (path.startsWith(`${from}/`)) set.add(to + path.slice(from.length))
    this.link(from, to)
    this.remove(from)
  }

  remove(removed: string) {
    for (const set of [this.bytes, this.names, this.existing])
      for (const path of set) if (`${path}/`.startsWith(`${removed}/`)) set.delete(path)
    // SQLite removes its log only after it has synced all of it into the store.
    if (this.told.has(removed) && !isStore(removed)) this.names.add(removed)
  }

  sync(synced: string) {
    this.bytes.delete(synced)
    for (const path of this.names) if (dirname(path) === synced) this.names.delete(path)
  }
}

/** Plays a trace, and says of each reply what in these folders was not yet on the disk. `existing` was there before. */
export function repliesIn(trace: string, folders: string[], existing: string[] = [], cwd = '/'): Reply[] {
  const disk = new Disk(existing)
  const opened = new Map<string, string>()
  const requests = new Map<string, Omit<Reply, 'unsynced'>>()
  const replies: Reply[] = []
  let latest = { to: 'command', ranUnrecorded: false, storeSyncs: 0 }
  const toPath = (path: string) =>
    resolve(
      cwd,
      path.replace(/^\/proc\/self\/fd\/(\d+)/, (whole, descriptor) => opened.get(descriptor) ?? whole),
    )
  const matters = (path: string) => folders.some((folder) => `${path}/`.startsWith(`${folder}/`)) && !passing.test(path)
  const reply = (request: typeof latest) => {
    const names = [...disk.names].filter(matters).map((path) => `the name ${basename(path)} in ${dirname(path)}`)
    replies.push({ ...request, unsynced: [...[...disk.bytes].filter(matters), ...names] })
    disk.told = new Set(disk.existing)
  }
  const reachOutside = () => {
    latest.ranUnrecorded ||= latest.storeSyncs === 0
  }

  for (const [, name, args, result] of trace.matchAll(/^\d+ +(\w+)\((.*)\) += (.*)$/gm)) {
    const [, descriptor, target = ''] = /^(\d+)<(.*?)>(?:,|$)/.exec(args) ?? []
    const texts = [...args.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map(([, text]) => text.replaceAll('\\"', '"'))
    const [first = '', second = ''] = texts.map(toPath)
    const [text = ''] = texts

    if (name === 'openat') {
      const [, number, path] = /^(\d+)<(.*?)[<>]/.exec(result) ?? []
      opened.set(number, path)
      if (args.includes('O_CREAT')) disk.create(path)
      if (args.includes('O_CREAT') && path.includes('/.labhost-')) reachOutside()
    } else if (name === 'read') {
      const to = /^((?:POST|DELETE|GET) \S+) HTTP/.exec(text)?.[1] ?? /^\{.*"method": ?"([\w.]+)"/.exec(text)?.[1]
      // The body of a request over HTTP may come apart from its head, and name a method too.
      if (!to || target.startsWith('/') || (text.startsWith('{') && !target.startsWith('UNIX'))) continue
      latest = { to, ranUnrecorded: false, storeSyncs: 0 }
      requests.set(target, latest)
    } else if (name === 'fsync' || name === 'fdatasync') {
      disk.sync(target)
      if (isStore(target)) for (const request of new Set([latest, ...requests.values()])) request.storeSyncs++
    } else if (name.startsWith('mkdir')) disk.create(first)
    else if (name.startsWith('symlink')) disk.create(second)
    else if (name.startsWith('link')) disk.link(first, second)
    else if (name.startsWith('rename')) disk.rename(first, second)
    else if (name.startsWith('unlink') || name === 'rmdir') disk.remove(first)
    else if (name === 'truncate') disk.bytes.add(first)
    else if (name === 'copy_file_range') disk.bytes.add(/, \d+<(.*?)>/.exec(args)?.[1] ?? '')
    else if (name === 'exit_group' || descriptor === '1') reply(latest)
    else if (target.startsWith('/')) disk.bytes.add(target)
    else if (/^(GET|POST) |execute_request/.test(text)) reachOutside()
    else if (requests.has(target) && isAnswer(texts.join(''))) reply(requests.get(target) ?? latest)
  }
  return replies
}
