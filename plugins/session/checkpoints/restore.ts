import { dirname } from 'node:path'
import type { OpenFile } from 'labhost/plugins/files/contract'
import { type ErrorCode, HostError } from '#sdk'
import { changing, requireSteady, steadyBytes } from './capture.ts'
import { sha256Of } from './copies.ts'
import { forEach } from './for-each.ts'
import type { Plan, Step } from './plan.ts'
import { type Entry, type Operation, pathsDownTo } from './snapshot.ts'

/** These concern one file, which is then kept. Any other failure, such as a full disk, stops the revert. */
const refusals: ErrorCode[] = ['denied', 'conflict', 'invalid_input', 'not_found']

function isRefusal(error: unknown): error is HostError {
  return error instanceof HostError && refusals.includes(error.code)
}

/** Throws if any copy that the plan needs is damaged, so that it is found out before a file changes. */
export function verifyCopies({ steps }: Plan, { call, copies }: Operation): Promise<void> {
  const needed = steps.flatMap(({ wanted }) => wanted ?? [])
  return forEach(needed, call.signal, ({ path, sha256 }) => sha256Of(copies.read(sha256, `"${path}"`, call.signal)))
}

/** Changes the files, each in one step, and returns the plan as it went. */
export async function carryOut({ steps, kept }: Plan, operation: Operation): Promise<Plan> {
  const outcome: Plan = { steps: [], kept: [...kept] }
  async function attempt(step: Step): Promise<void> {
    try {
      await take(step, operation)
      outcome.steps.push(step)
    } catch (error) {
      if (!isRefusal(error)) throw error
      outcome.kept.push({ path: step.path, reason: error.message })
    }
  }
  // Removals come first, since a file and a folder may have swapped names.
  const [removals, writes] = [steps.filter(({ wanted }) => !wanted), steps.filter(({ wanted }) => wanted)]
  await forEach(removals, operation.call.signal, attempt)
  await removeEmptiedFolders(removals, operation)
  await forEach(writes, operation.call.signal, attempt)
  return outcome
}

async function take({ path, now, wanted }: Step, operation: Operation): Promise<void> {
  const { call, files } = operation
  const replaced = now && (await files.open(call, path))
  try {
    if (replaced) await requireCopied(replaced, now, operation)
    else await files.removeEmptyFolder(call, path)

    if (wanted)
      await files.write(call, path, contentOf(wanted, replaced, operation), {
        mode: wanted.mode,
        exclusive: !now,
        isCopy: true,
      })
    else if (replaced) await requireSteady(replaced).then(() => files.remove(call, path))
  } finally {
    await replaced?.handle.close()
  }
}

async function removeEmptiedFolders(removals: Step[], { call, files }: Operation): Promise<void> {
  const folders = new Set(removals.flatMap(({ path }) => pathsDownTo(dirname(path))))
  folders.delete('.')
  for (const folder of [...folders].sort().reverse()) {
    await files.removeEmptyFolder(call, folder).catch((error) => {
      if (!isRefusal(error)) throw error
    })
  }
}

/** The way back must hold these very bytes. Its copy may be an old one, and is made again if it is damaged. */
async function requireCopied(file: OpenFile, { path, sha256 }: Entry, { call, copies }: Operation): Promise<void> {
  if (file.path !== path) throw changing(path)
  const isIntact = await sha256Of(copies.read(sha256, path, call.signal)).then(
    () => true,
    () => false,
  )
  const content = steadyBytes(file, call.signal)
  if ((await (isIntact ? sha256Of(content) : copies.put(content))) !== sha256) throw changing(path)
  if (!isIntact) copies.commit(() => {})
}

async function* contentOf(
  { path, sha256 }: Entry,
  replaced: OpenFile | undefined,
  { call, copies }: Operation,
): AsyncGenerator<Uint8Array> {
  yield* copies.read(sha256, `"${path}"`, call.signal)
  // A large file takes a while, and whatever was written to the old one meanwhile is in no checkpoint.
  if (replaced) await requireSteady(replaced)
}
