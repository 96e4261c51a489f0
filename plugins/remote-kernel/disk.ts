import { PassThrough } from 'node:stream'
import { type RemoteDisk, tierPatterns } from 'labhost/plugins/files/contract'
import type { Target } from 'labhost/plugins/remote-compute/contract'
import { globSource } from '#lib/glob'
import { type Chunks, type Digest, Hasher } from '#lib/hash'
import { MiB } from '#lib/quantities'
import { type Session, z } from '#sdk'
import type { Context } from './context.ts'
import { Facts, factsOf, openFile } from './handle.ts'
import { Link } from './link.ts'
import { filesScript } from './scripts.ts'

const writesAtOnce = 8
const loginIdleSeconds = 5

const Resolved = z.object({ path: z.string(), secrets: z.array(z.string()) })
const Walked = z.object({
  entries: z.array(Facts.extend({ path: z.string() })),
  unreadable: z.array(z.string()),
  is_whole: z.boolean(),
})
const Searched = z.object({
  hits: z.array(z.tuple([z.string(), z.int(), z.string()])),
  total: z.int(),
  binary: z.array(z.string()),
  unreadable: z.array(z.string()),
  is_whole: z.boolean(),
})

/** The roots in which the agent looks for what a cell must not have, and the patterns that it goes by. */
export function treeRules({ host, settings }: Context, session: Session): { searched: string[]; rules: object } {
  const { workspace = '', mounts = [] } = session.remote?.paths ?? {}
  const denied = (access: string): string[] => host.deniedTargets(session, `${access}_file`).map(globSource)
  return {
    searched: [workspace, ...mounts.map(({ path }) => path).filter((path) => !settings.unsearched.includes(path))],
    rules: { ...tierPatterns, read: denied('read'), write: denied('write') },
  }
}

/** A link to the target's login, for files alone. It lasts as long as its one connection, which ends when it is idle. */
export function loginLink(target: Target, closing: AbortSignal, onLost: () => void): Link {
  const [link, input, idle] = [new Link(), new PassThrough(), new AbortController()]
  const signal = AbortSignal.any([closing, idle.signal])
  const exchange = { purpose: "reach the session's files", script: filesScript(target), input, signal, seconds: null }
  const timer = setInterval(() => link.idleSeconds > loginIdleSeconds && end(new Error('It was idle.')), 1000).unref()
  function end(reason: unknown): void {
    if (idle.signal.aborted) return
    idle.abort(reason)
    clearInterval(timer)
    onLost()
    link.close(reason)
    input.destroy()
  }
  target.ssh.read(exchange, (reader) => reader.until('\n').then(() => link.serve(reader, input, () => {}))).catch(end)
  return link
}

export async function writeFile(
  link: Link,
  place: { root: string; path: string },
  content: Chunks,
  { confirm, ...how }: Parameters<RemoteDisk['write']>[2] = {},
): Promise<Digest> {
  const handle = await link.ask('draft', place, z.int())
  const [letGo, hasher, writing] = [link.hold(), new Hasher(), [] as Promise<unknown>[]]
  try {
    for await (const chunk of hasher.through(content)) {
      for (let at = 0; at < chunk.length; at += MiB) {
        const written = link.exchange('write', { handle }, chunk.subarray(at, at + MiB))
        written.catch(() => {})
        if (writing.push(written) > writesAtOnce) await writing.shift()
      }
    }
    await Promise.all(writing)
    await confirm?.(hasher.digest())
    await link.exchange('commit', { handle, ...place, sha256: hasher.digest().sha256, ...how })
    return hasher.digest()
  } finally {
    letGo()
    link.tell('close', { handle })
  }
}

export function diskOver(context: Context, session: Session, link: Link): RemoteDisk {
  return {
    resolve: (path) => link.ask('resolve', { path, ...treeRules(context, session) }, Resolved),
    look: async ({ root, path }) => factsOf(await link.ask('look', { root, path }, Facts)),
    async open({ root, path }) {
      const release = context.keepAlive()
      return openFile(link, root, path, release).catch((error) => {
        release()
        throw error
      })
    },
    write: ({ root, path }, content, how) => writeFile(link, { root, path }, content, how),
    remove: async ({ root, path }, is_folder) => void (await link.exchange('remove', { root, path, is_folder })),
    async walk({ root, path }, limits) {
      const { entries, ...rest } = await link.ask('walk', { root, path, ...limits }, Walked)
      return { ...rest, entries: entries.map(({ path, ...facts }) => ({ path, ...factsOf(facts) })) }
    },
    grep: (root, paths, search) => link.ask('grep', { root, paths, ...search }, Searched),
  }
}
