import {
  defineExtensionPoint,
  type Environment,
  HostError,
  type MethodDescription,
  type Notice,
  type Service,
  type Session,
} from '#sdk'

/** Each contribution names a service of its own plugin, which must not have `kernels` among its `needs`. */
export const languages = defineExtensionPoint<Service<Language>>('kernel.languages')

/** A language that has a Jupyter kernel. */
export interface Language {
  /** As in a kernelspec: by a message on the control channel, or by SIGINT. */
  readonly interruptMode: 'message' | 'signal'
  /** Matches code that shows an earlier exception on purpose, and so has not failed. */
  readonly showsOldError?: RegExp
  /** The other languages that its kernel runs, each with the line that begins a cell of it. */
  readonly prefixes?: Readonly<Record<string, string>>
  /** What `runtime` is building, if anything. Cells that wait for it are told. */
  readonly building?: string
  /** What a session's next kernel would run on. With a runtime's `memento`, it is that one again. */
  runtime(session: Session, onProgress: (line: string) => void, memento?: object): Promise<Runtime>
}

/** What has to come before code in a language, for the kernel to take it as that. */
export function prefixOf({ languageId, language }: { languageId: string; language: Language }, name?: string): string {
  const prefixes = new Map(Object.entries({ [languageId]: '', ...language.prefixes }))
  const prefix = prefixes.get(name || languageId)
  if (prefix !== undefined) return prefix
  throw new HostError(
    'invalid_input',
    `There is no language "${name}". Use one of: ${[...prefixes.keys()].join(', ')}.`,
  )
}

/** What the host itself runs. Bulky data is far cheaper as the request's `metadata` than as a literal in the code. */
export type OwnCode = string | { code: string; metadata: Record<string, unknown> }

/** One interpreter, with one project's packages. */
export interface Runtime {
  readonly version: string
  readonly program: Program
  /** What a frame should hear once about the choice of it. */
  readonly introduction: readonly Notice[]
  /** What the first cell of each kernel should hear. */
  readonly notices: readonly Notice[]
  argv(connectionFile: string): string[]
  /** Code that gives a new kernel its `host`. It may run before the session exists, so it can make no call. */
  bootCode(settings: BootSettings): OwnCode
  /** Gets the content of a `labhost_boot` message, in which that code can tell of the machine. */
  onBoot?(facts: unknown): void
  /** Code that runs once the kernel has its session. */
  readonly attachCode?: string
  /** Code that prints a line of `marker` and the answer as JSON: `{ result }`, or `{ error: { code, message } }`. */
  inspectionCode(question: Question, marker: string): string
  /** The version of each installed package. */
  packages(): Record<string, string>
  /** For the record: all that a kernel needs to be started as this one was. Python's is a `KernelStart`. */
  describe?(): object
  /** On a target: all that a later host needs in order to have it again, as JSON. */
  memento?(): object
  /** Changes whenever a kernel started now would get other packages. */
  fingerprint(): string
  /** Returns why the source is not valid, or null. It never runs it. */
  compile(source: Uint8Array, filename: string, signal: AbortSignal): Promise<string | null>
}

/** What an interpreter needs of the machine that it runs on. */
export interface Program {
  readonly executable: string
  /** The folders of its installation. */
  readonly folders: readonly string[]
  /** Folders of the user's own that it loads code from. They are treated as read-only mounts. */
  readonly sourceFolders?: readonly string[]
  /** Where the project's packages are installed. A child agent can only read it. */
  readonly packageFolder?: string
  /** Folders to put first on PATH. */
  readonly path?: readonly string[]
  readonly env?: Environment
}

export interface BootSettings {
  /** The Unix socket that takes host calls, as lines of JSON that carry `token`. */
  socket: string
  token: string
  workspace: string
  methods: MethodDescription[]
  max_request_bytes: number
  max_depth: number
  max_rich_chars: number
}

/** Every language answers the topic `variables`. It may know others. */
export interface Question {
  topic: string
  arguments: Record<string, unknown>
}
