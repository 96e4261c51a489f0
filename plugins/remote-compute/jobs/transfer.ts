import { posix } from 'node:path'
import { verified } from '#lib/hash'
import { HostError } from '#sdk'
import { tasksOf } from '../resources.ts'
import { quote, quotePath } from '../ssh/quote.ts'
import type { Ssh } from '../ssh/ssh.ts'
import type { JobRow, RemoteFile } from '../tables.ts'
import type { Target } from '../targets.ts'
import type { Logs } from './methods.ts'

export interface Upload extends RemoteFile {
  content(): AsyncIterable<Uint8Array>
}

/** Makes a job's folder, whole or not at all, and returns its absolute path. */
export async function createFolder(
  { ssh, root }: Target,
  { id, scripts, inputs }: { id: string; scripts: Record<string, string>; inputs: Upload[] },
  signal: AbortSignal,
): Promise<string> {
  const script = [
    `set -e; mkdir -p ${quotePath(root)}; cd ${quotePath(root)}; mkdir -m 700 ${id}; cd ${id}`,
    `trap 'cd .. && rm -rf ${id}' EXIT`,
    'mkdir work logs started exit',
    'receive() { mkdir -p "$1"; head -c "$3" >"$2"; [ "$(wc -c <"$2")" -eq "$3" ]; }',
    ...Object.entries(scripts).map(([name, text]) => `printf %s ${quote(text)} >${name}`),
    ...inputs.map(
      ({ name, bytes }) => `receive ${quote(posix.dirname(`work/${name}`))} ${quote(`work/${name}`)} ${bytes}`,
    ),
    // No mode travels, and a script among the inputs is there to be run.
    'chmod -R u+x work',
    'trap - EXIT; printf %s "$PWD"',
  ].join('\n')
  async function* input(): AsyncIterable<Uint8Array> {
    for (const { content } of inputs) yield* content()
  }
  return ssh.text({ purpose: "make the job's folder", script, input: input(), signal, seconds: null })
}

/** The files that a job's output patterns match, and the patterns that match none. */
export async function listOutputs(
  ssh: Ssh,
  job: JobRow,
  signal: AbortSignal,
): Promise<{ files: RemoteFile[]; unmatched: string[] }> {
  const patterns = job.patterns.flatMap((pattern) =>
    pattern.includes('{task}')
      ? tasksOf(job.resources).map((task) => pattern.replaceAll('{task}', `${task}`))
      : pattern,
  )
  if (patterns.length === 0) return { files: [], unmatched: [] }
  // With IFS empty, an unquoted pattern is globbed and nothing else. One that names a file as it stands is not.
  const script = `cd ${quote(job.remote_dir)}/work 2>/dev/null || exit 0
IFS=; shopt -s nullglob globstar
for pattern in ${patterns.map(quote).join(' ')}; do
  if [ -e "./$pattern" ]; then found=("./$pattern"); else found=(./$pattern); fi
  for each in "\${found[@]}"; do
    [ ! -e "$each" ] || find -L "$each" -type f -printf '%s %p\\0' || exit 1
  done
  printf 'next\\0'
done`
  const groups = (await ssh.text({ purpose: 'list the outputs', script, signal })).split(/(?<=^|\0)next\0/)
  const entries = groups.flatMap((group) => group.split('\0').filter(Boolean))
  const sizes = new Map(
    entries.map((entry) => [posix.normalize(entry.replace(/^\d+ /, '')), Number.parseInt(entry, 10)]),
  )
  return {
    files: [...sizes].map(([name, bytes]) => ({ name, bytes })),
    unmatched: patterns.filter((_, index) => !groups[index]),
  }
}

/** Fetches files over one connection. Content that differs from the remote checksum throws before it ends. */
export function download(
  ssh: Ssh,
  { job, files, signal }: { job: JobRow; files: RemoteFile[]; signal: AbortSignal },
  receive: (file: RemoteFile, content: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  const script = `cd ${quote(job.remote_dir)}/work || exit 1
send() { sha256sum <"./$1" && head -c "$2" "./$1" || exit 1; }
${files.map(({ name, bytes }) => `send ${quote(name)} ${bytes}`).join('\n')}`

  return ssh.read({ purpose: 'fetch the outputs', script, signal, seconds: null }, async (reader) => {
    for (const file of files) {
      const sha256 = (await reader.until('\n')).slice(0, 64)
      const changed = (): Error =>
        new HostError('failed', `The output "${file.name}" has changed since the job ended, and was not saved.`)
      await receive(file, verified(reader.take(file.bytes), { sha256 }, changed))
    }
  })
}

/** The ends of a task's two streams. Slurm's own messages, such as that of a time limit, follow its stderr. */
export async function readLogs(
  ssh: Ssh,
  job: JobRow,
  task: number,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Logs> {
  const script = `cd ${quote(job.remote_dir)}/logs || exit 1
ending() { for log; do [ ! -e "$log" ] || tail -c ${maxBytes + 1} "$log"; done | base64; echo -; }
ending ${task}.out
ending ${task}.err ${task}.slurm job.err`
  const text = await ssh.text({ purpose: 'read the logs', script, signal })
  const streams = text.split('-').map((encoded) => Buffer.from(encoded, 'base64'))
  const [stdout = '', stderr = ''] = streams.map((bytes) => bytes.subarray(-maxBytes).toString())
  return { task, stdout, stderr, truncated: streams.some(({ length }) => length > maxBytes) }
}
