import { posix } from 'node:path'
import type { ArtifactStore, RemoteJob, Version } from 'labhost/plugins/data/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Call, HostError, z } from '#sdk'
import type { Target } from '../options.ts'
import type { Ssh } from '../ssh/ssh.ts'
import type { JobRow } from '../tables.ts'
import type { Inputs } from './inputs.ts'
import type { Copy, Output } from './methods.ts'
import { download } from './transfer.ts'

const Source = z.object({ job_id: z.string(), output: z.string() })
const maxFiles = 20_000

interface Parts {
  ssh: Ssh
  files: WorkspaceFiles
  artifacts: ArtifactStore
  inputs: Inputs
  maxOutputBytes: number
}

/** Saves what jobs made as artifacts, once for each session that asks. */
export class Outputs {
  readonly #parts: Parts
  readonly #turns = new Map<string, Promise<unknown>>()

  constructor(parts: Parts) {
    this.#parts = parts
  }

  async collect(call: Call, target: Target, job: JobRow): Promise<Output[]> {
    const key = `${call.session.id} ${job.job_id}`
    const collect = (): Promise<Output[]> => this.#collect(call, target, job)
    const turn = this.#turns.get(key)?.then(collect, collect) ?? collect()
    this.#turns.set(key, turn)
    return turn.finally(() => this.#turns.get(key) === turn && this.#turns.delete(key))
  }

  /** Writes each output into the folder, as a version whose input is that output, so that lineage leads on to the job. */
  async copy(call: Call, outputs: Output[], folder: string, overwrite: boolean): Promise<Copy[]> {
    const { files, artifacts } = this.#parts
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

  async #collect(call: Call, target: Target, job: JobRow): Promise<Output[]> {
    const { ssh, artifacts } = this.#parts
    const { job_id, remote_dir, scheduler_id, command, resources, status, inputs } = job
    const remote_job: RemoteJob = {
      service: 'jobs',
      host: target.alias,
      engine: job.scheduler === 'slurm' ? 'slurm' : 'ssh',
      remote_dir,
      env: { job_id, scheduler_id, command, resources, status },
    }
    this.#checkSize(job)

    // The artifacts are their own record, so a fetch that was cut short resumes with the next file.
    const saved = new Map<string, Version>()
    for (const version of artifacts.list(call.session)) {
      const source = Source.safeParse(version.source).data
      if (source?.job_id === job_id) saved.set(source.output, version)
    }
    const files = job.produced.filter(({ name }) => !saved.has(name))
    if (files.length > 0) {
      const input_version_ids = await this.#lineage(call, job)
      await download(ssh, target, { job, files, signal: call.signal }, async ({ name }, content) => {
        const source = { kind: 'remote_job', job_id, output: name, job_status: status, inputs }
        saved.set(name, await artifacts.save(call, content, { filename: name, source, input_version_ids, remote_job }))
      })
    }

    const versions = job.produced.flatMap(({ name }) => saved.get(name) ?? [])
    const ids = versions.map(({ version_id }) => version_id)
    artifacts.recordRemoteJob(call, remote_job, ids)
    return versions
  }

  async #lineage(call: Call, { inputs }: JobRow): Promise<string[]> {
    const ids: string[] = []
    for (const input of inputs) {
      const id = await this.#parts.inputs.versionOf(call, input)
      if (id) ids.push(id)
      else call.notice('lineage', `The input "${input.path}" is not as it was, so the outputs hold only its checksum.`)
    }
    return ids
  }

  #checkSize({ produced, remote_dir }: JobRow): void {
    const { maxOutputBytes } = this.#parts
    const bytes = produced.reduce((sum, file) => sum + file.bytes, 0)
    if (bytes <= maxOutputBytes && produced.length <= maxFiles) return
    throw new HostError(
      'too_large',
      `The outputs are ${bytes} bytes in ${produced.length} files, and the limits are ${maxOutputBytes} (options['remote-compute'].maxOutputBytes) and ${maxFiles}. They remain in ${remote_dir}/work.`,
    )
  }
}
