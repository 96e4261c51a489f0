import { posix } from 'node:path'
import type { RemoteJob, Version } from 'labhost/plugins/data/contract'
import { KeyedMutex } from '#lib/mutex'
import { type Call, HostError, z } from '#sdk'
import type { Context } from '../context.ts'
import type { JobRow } from '../tables.ts'
import { findTarget } from '../targets.ts'
import { versionOf } from './inputs.ts'
import type { Copy, Output } from './methods.ts'
import { download } from './transfer.ts'

const Source = z.object({ job_id: z.string(), output: z.string() })
const maxFiles = 20_000
const collecting = new KeyedMutex()

/** Saves what a job made as artifacts, once for each session that asks. */
export function collectOutputs(context: Context, call: Call, job: JobRow): Promise<Output[]> {
  return collecting.run(`${call.session.id} ${job.job_id}`, () => collect(context, call, job))
}

/** Writes each output into the folder, as a version whose input is that output, so that lineage leads on to the job. */
export async function copyOutputs(
  { needs: { files, artifacts } }: Context,
  call: Call,
  outputs: Output[],
  { folder, overwrite }: { folder: string; overwrite: boolean },
): Promise<Copy[]> {
  const batch = await files.batch(call)
  const copies: Copy[] = []
  for (const { filename, version_id, checksum } of outputs) {
    const content = artifacts.open(call.session, version_id)
    const { path } = await batch.write(call, posix.join(folder, filename), content, { overwrite })
    const version = await artifacts.saveFile(call, path, { checksum, input_version_ids: [version_id] })
    copies.push({ ...version, path })
  }
  return copies
}

async function collect(context: Context, call: Call, job: JobRow): Promise<Output[]> {
  const { artifacts } = context.needs
  const { job_id, remote_dir, scheduler_id, command, resources, status, inputs } = job
  const { alias: host, ssh } = findTarget(context, call.session, job.target)
  const engine = job.scheduler === 'slurm' ? 'slurm' : 'ssh'
  const env = { job_id, scheduler_id, command, resources, status }
  const remote_job: RemoteJob = { service: 'jobs', host, engine, remote_dir, env }
  checkSize(job, context.options.maxOutputBytes)

  // The artifacts are their own record, so a fetch that was cut short resumes with the next file.
  const saved = new Map<string, Version>()
  for (const version of artifacts.list(call.session)) {
    const source = Source.safeParse(version.source).data
    if (source?.job_id === job_id) saved.set(source.output, version)
  }
  const files = job.produced.filter(({ name }) => !saved.has(name))
  if (files.length > 0) {
    const input_version_ids: string[] = []
    for (const input of inputs) {
      const id = await versionOf(context, call, input)
      if (id) input_version_ids.push(id)
      else call.notice('lineage', `The input "${input.path}" is not as it was, so the outputs hold only its checksum.`)
    }
    await download(ssh, { job, files, signal: call.signal }, async ({ name }, content) => {
      const source = { kind: 'remote_job', job_id, output: name, job_status: status, inputs }
      saved.set(name, await artifacts.save(call, content, { filename: name, source, input_version_ids, remote_job }))
    })
  }

  const versions = job.produced.flatMap(({ name }) => saved.get(name) ?? [])
  const ids = versions.map(({ version_id }) => version_id)
  artifacts.recordRemoteJob(call, remote_job, ids)
  return versions
}

function checkSize({ produced, remote_dir }: JobRow, maxBytes: number): void {
  const bytes = produced.reduce((sum, file) => sum + file.bytes, 0)
  if (bytes <= maxBytes && produced.length <= maxFiles) return
  throw new HostError(
    'too_large',
    `The outputs are ${bytes} bytes in ${produced.length} files, and the limits are ${maxBytes} (options['remote-compute'].maxOutputBytes) and ${maxFiles}. They remain in ${remote_dir}/work.`,
  )
}
