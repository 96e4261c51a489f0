import { hash, randomBytes } from 'node:crypto'
import { dirname } from 'node:path'
import {
  type EarlierKernel,
  type KernelProcess,
  type LaunchRequest,
  type Machine,
  mayGoWithout,
  type SandboxStatus,
  writesUnasked,
} from 'labhost/plugins/kernel/contract'
import type { RemoteAccess } from 'labhost/plugins/sandbox/contract'
import { untilAborted } from '#lib/abort'
import { matchesGlob } from '#lib/glob'
import { newId } from '#lib/ids'
import { type Frame, HostError, type Session, workspaceOf, z } from '#sdk'
import { type Allocation, KernelFacts } from './allocation.ts'
import type { Context } from './context.ts'
import { treeRules, writeFile } from './disk.ts'
import { openFile } from './handle.ts'
import type { Message } from './link.ts'
import { RemoteProcess } from './process.ts'
import { carryConnection } from './tunnel.ts'

const Ended = z.object({ ok: z.boolean(), log: z.string() })
/** What the launcher itself leaves with a kernel. */
const Launched = z.object({ key: z.string(), login: z.string().optional() })

interface Folders {
  readable: readonly string[]
  writable: readonly string[]
}

/** Starts processes in one allocation. */
export class RemoteMachine implements Machine {
  readonly #context: Context
  readonly #session: Session
  readonly #allocation: Allocation
  readonly #remains: () => AsyncIterable<Message>
  readonly #listeners = new Map<string, { access: RemoteAccess; receive(message: Message): void }>()

  constructor(context: Context, session: Session, allocation: Allocation, remains: () => AsyncIterable<Message>) {
    this.#context = context
    this.#session = session
    this.#allocation = allocation
    this.#remains = remains
    allocation.link.onEvent = (message) => {
      const { of, event, stream } = message.head
      const listener = this.#listeners.get(String(of))
      if (event !== 'connection') listener?.receive(message)
      else if (listener) carryConnection(allocation.link, Number(stream), listener.access.accept).catch(() => {})
      else allocation.link.tell('stream_close', { stream, is_reset: true })
    }
  }

  get mode(): Machine['mode'] {
    const { sandbox } = this.#allocation.target
    return sandbox === 'auto' && this.#context.settings.sandbox === 'required' ? 'required' : sandbox
  }

  get python(): string {
    return this.#allocation.facts?.python ?? 'python3'
  }

  get chosenPython(): string | undefined {
    return this.#allocation.target.python
  }

  get projectFolder(): string {
    const { project, user, remote } = this.#session
    return `${remote?.paths?.root}/projects/${hash('sha256', JSON.stringify([project, user])).slice(0, 12)}`
  }

  async sandbox(): Promise<Omit<SandboxStatus, 'mode'>> {
    const { facts, target } = this.#allocation
    const reason = target.sandbox === 'off' ? 'it is turned off' : facts?.no_sandbox
    if (!reason) return { kind: 'bubblewrap', direct_network: false, reason: null }
    const remedy = `Put bubblewrap on its PATH in "setup". Or give the target sandbox: 'off', which lets cells do whatever that account can.`
    return { kind: null, direct_network: true, reason: `on "${target.alias}", ${reason}`, remedy }
  }

  async launch(request: LaunchRequest): Promise<KernelProcess> {
    const { session, frame, program } = request
    const { link, folder } = this.#allocation
    const launched = { key: randomBytes(32).toString('hex'), login: await this.#loginFor(frame) }
    const [name, access] = [newId('kernel'), this.#context.needs.sandbox.forRemote(request, launched.login)]
    const [isRoot, home, packages] = [frame.depth === 0, `${this.projectFolder}/home`, program.packageFolder ?? []]
    // What a child left among the packages or in the home folder would run with its parent's rights.
    const data = this.#dataFolders(frame)
    const folders = {
      programs: program.folders,
      readable: [...data.readable, `${folder}/handouts`, isRoot ? [] : packages].flat(),
      writable: [...data.writable, isRoot ? [home, packages].flat() : []].flat(),
    }
    const env = { ...(!launched.login && { HOME: isRoot ? home : '/tmp' }), ...program.env }
    const how = {
      ...this.#start(access, request.argv('{scratch}/connection.json'), folders, env),
      cwd: workspaceOf(session),
      path: program.path ?? [],
      folders: [home, `${folder}/handouts`],
    }
    const early: Message[] = []
    this.#listeners.set(name, { access, receive: (message) => early.push(message) })
    try {
      const given = { name, is_main: isRoot, key: launched.key, packages: program.packageFolder, ...how }
      const facts = await link.ask('launch', given, KernelFacts)
      const process = this.#follow(request, access, { name, ...facts, ...launched })
      process.detachable.remember({ launched })
      process.follow()
      for (const message of early) process.receive(message)
      return process
    } catch (error) {
      this.#listeners.delete(name)
      access.close()
      throw error
    }
  }

  /** Undefined if its host died before it had been told anything. */
  earlierKernel(facts: z.output<typeof KernelFacts> & { name: string }): EarlierKernel | undefined {
    const launched = Launched.safeParse(facts.memento.launched).data
    if (!launched) return undefined
    const takeUp: EarlierKernel['takeUp'] = async (request) => {
      // A person may have run their own file there with no sandbox, which is no leave for an agent.
      const status = { ...(await this.sandbox()), mode: this.mode }
      if (launched.login && !mayGoWithout(status, this.#context.settings.ownCode))
        throw new HostError('denied', 'The kernel there has no sandbox. End it with kernel.release.')
      return this.#follow(request, this.#context.needs.sandbox.forRemote(request, launched.login), {
        ...facts,
        ...launched,
      })
    }
    return { memento: facts.memento, takeUp }
  }

  async install(...[who, step]: Parameters<Machine['install']>): ReturnType<Machine['install']> {
    const { link } = this.#allocation
    const [name, access] = [newId('run'), this.#context.needs.sandbox.forRemote(who, await this.#loginFor(who.frame))]
    const data = this.#dataFolders(who.frame)
    const folders = { programs: step.readable, readable: data.readable, writable: [...step.writable, ...data.writable] }
    const how = this.#start(access, access.withNetwork(step.argv), folders, { HOME: '{scratch}/tmp' })
    this.#listeners.set(name, { access, receive: ({ head }) => step.onOutput?.(String(head.text)) })
    try {
      const given = { name, ...how, cwd: workspaceOf(this.#session), path: [], folders: step.writable }
      return await untilAborted(who.signal, link.ask('run_program', given, Ended))
    } finally {
      link.tell('kill', { name })
      this.#listeners.delete(name)
      access.close()
    }
  }

  packagesIn(folder: string): Promise<string[]> {
    return this.#allocation.link.ask('packages', { folder }, z.array(z.string()))
  }

  async exchange(path: string, content: string, work: () => Promise<void>): Promise<string> {
    const { link } = this.#allocation
    const place = { root: dirname(this.projectFolder), path }
    await writeFile(link, place, [Buffer.from(content)])
    try {
      await work()
      const { handle } = await openFile(link, place.root, path)
      return await handle.readFile('utf8').finally(() => handle.close())
    } finally {
      link.tell('remove', { ...place, is_folder: false })
    }
  }

  /** Undefined in a sandbox. It throws if there is none, and the frame's code may not run without. */
  async #loginFor(frame: Frame): Promise<string | undefined> {
    const status = { ...(await this.sandbox()), mode: this.mode }
    if (status.kind) return undefined
    if (mayGoWithout(status, this.#context.settings.ownCode && frame.depth === 0))
      return `labhost:${randomBytes(16).toString('hex')}`
    throw new HostError(
      'unavailable',
      `There is no sandbox (${status.reason}), so these cells are refused. ${status.remedy}`,
    )
  }

  #dataFolders(frame: Frame): Folders {
    const session = this.#session
    const denied = this.#context.host.deniedTargets(session, 'write_file')
    const roots = [{ path: workspaceOf(session), writable: true }, ...this.#context.host.mounts(session)]
    const isWritable = ({ path, writable }: (typeof roots)[number]): boolean =>
      writable && writesUnasked(frame) && !denied.some((glob) => matchesGlob(glob, `${path}/`))
    return {
      readable: roots.flatMap((root) => (isWritable(root) ? [] : root.path)),
      writable: roots.flatMap((root) => (isWritable(root) ? root.path : [])),
    }
  }

  #start(
    access: RemoteAccess,
    argv: string[],
    folders: Folders & { programs: readonly string[] },
    env: object,
  ): object {
    const { inherits, certificates, files, handover } = access
    const layout = handover && { ...files, ...folders, ...treeRules(this.#context, this.#session) }
    return { argv, env: { ...access.env, ...env }, inherits, certificates, layout }
  }

  #follow(
    request: Omit<LaunchRequest, 'argv'>,
    access: RemoteAccess,
    facts: { name: string; key: string; scratch: string; seen: number },
  ): RemoteProcess {
    const shared = { context: this.#context, allocation: this.#allocation, remains: this.#remains }
    const process = new RemoteProcess({ ...facts, ...shared, request, access })
    this.#listeners.set(facts.name, { access, receive: (message) => process.receive(message) })
    void process.exited.then(() => this.#listeners.delete(facts.name))
    return process
  }
}
