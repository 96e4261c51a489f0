import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { pipeline } from 'node:stream/promises'
import { descriptorFolder } from '#lib/no-follow/openat'
import { clip } from '#lib/wording'
import { HostError } from '#sdk'
import type { Budget } from '../budget.ts'

const always = ['--no-config', '--no-messages', '--crlf', '--with-filename', '--null', '--line-buffered']

interface Run {
  pattern: string
  flags: readonly string[]
  /** Searches these open files, which are then named by their index. */
  descriptors?: readonly number[]
  /** Searches all under this folder. */
  folder?: string
  /** Searches these bytes. */
  input?: Iterable<Uint8Array>
  budget: Budget
  signal: AbortSignal
  /** Called for each line of output, with the file that it is about. */
  onLine(file: string, line: string): void
  /** Called for each file under `folder` that turned out to be binary. */
  onBinary?(file: string): void
}

const firstDescriptor = 3
/** Only its debug log names the binary files that it gave up on. */
const binaryEntry = /: ignoring \.\/(.*): found binary data at offset \d+\n$/s

/** Runs ripgrep until it ends or the budget does. Returns false if it could not read every file. */
export async function ripgrep(run: Run): Promise<boolean> {
  const { pattern, descriptors, folder, input, budget, signal, onLine, onBinary } = run
  const flags = onBinary ? [...run.flags, '--debug'] : run.flags
  const { rgPath } = await import('@vscode/ripgrep')
  signal.throwIfAborted()
  const paths = descriptors
    ? ['/dev/null', ...descriptors.map((_, index) => `${descriptorFolder}/${firstDescriptor + index}`)]
    : [input ? '-' : '.']
  const nameOf = (path: string): string =>
    descriptors ? String(Number(path.slice(descriptorFolder.length + 1)) - firstDescriptor) : path.slice('./'.length)

  const child = spawn(rgPath, [...always, ...flags, `--regexp=${pattern}`, '--', ...paths], {
    cwd: folder ?? '/',
    env: {},
    stdio: [input ? 'pipe' : 'ignore', 'pipe', 'pipe', ...(descriptors ?? [])],
  })
  const stop = (): boolean => child.kill('SIGKILL')
  const timer = setTimeout(stop, budget.millisecondsLeft)
  signal.addEventListener('abort', stop)
  try {
    const [[status], isFed, complaint] = await Promise.all([
      once(child, 'close'),
      input && child.stdin ? pipeline(input, child.stdin).then(() => true, isEarlyEnd) : true,
      readLog(child.stderr?.setEncoding('utf8') ?? [], onBinary),
      readLines(child.stdout?.setEncoding('utf8') ?? [], (path, line) => onLine(nameOf(path), line)),
    ])
    signal.throwIfAborted()
    if (child.killed) throw budget.outOfTime()
    if (status === null || status > 2) throw new HostError('failed', `ripgrep crashed. ${clip(complaint, 500)}`)
    if (status === 2 && complaint) throw badPattern(complaint)
    return isFed && status !== 2
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', stop)
    stop()
  }
}

/** It stops reading once it has enough lines. */
function isEarlyEnd({ syscall }: NodeJS.ErrnoException): boolean {
  return syscall !== 'read'
}

/** Each record is a path, a NUL and a line. The path may hold line ends of its own. */
async function readLines(output: AsyncIterable<string> | never[], onLine: Run['onLine']): Promise<void> {
  let pending = ''
  for await (const chunk of output) {
    pending += chunk
    let used = 0
    for (const [record, path = '', line = ''] of pending.matchAll(/([^\0]*)\0([^\n]*)\n/gy)) {
      onLine(path, line.replace(/\r$/, ''))
      used += record.length
    }
    pending = pending.slice(used)
  }
}

/** Returns all but the debug entries. An entry may run over several lines. */
async function readLog(log: AsyncIterable<string> | never[], onBinary: Run['onBinary']): Promise<string> {
  let complaint = ''
  function take(entry: string): void {
    const binary = binaryEntry.exec(entry)?.[1]
    if (binary !== undefined) onBinary?.(binary)
    else if (!entry.startsWith('rg: DEBUG|')) complaint += entry
  }
  let pending = ''
  for await (const chunk of log) {
    const entries = (pending + chunk).split(/(?<=\n)(?=rg: )/)
    pending = entries.pop() ?? ''
    for (const entry of entries) take(entry)
  }
  take(pending)
  return complaint
}

/** The paragraphs after the first recommend flags that a caller cannot pass. */
function badPattern(complaint: string): HostError {
  const reason = complaint.replace(/^rg: /, '').split('\n\n')[0] ?? ''
  return new HostError(
    'invalid_input',
    `grep cannot use this pattern: ${reason.length > 500 ? `…${reason.slice(-500)}` : reason}`.trim(),
  )
}
