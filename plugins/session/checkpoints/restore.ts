import { dirname } from 'node:path'
import type { OpenFile } from 'labhost/plugins/files/contract'
import { type ErrorCode, HostError } from '#sdk'
import { changing, checksumOf, requireSteady } from './capture.ts'
import { chunkBytes } from './copies.ts'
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
  return forEach(needed, call.signal, ({ path, sha256 }) => copies.get(sha256, `"${path}"`).verify(call.signal))
}

/** Changes the files, each in one step, and returns the plan as it went. */
export async function carryOut({ steps, kept }: Plan, operation: Operation): Promise<Plan> {
  const outcome: Plan = { steps: [], kept: [...kept] }
  async function attempt(step: Step): Promise<void> {
    try {
      await applyStep(step, operation)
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

async function applyStep({ path, now, wanted }: Step, operation: Operation): Promise<void> {
  const { call, files } = operation
  const replaced = now && (await files.open(call, path, { isInput: false }))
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
async function requireCopied(file: OpenFile, { path, sha256 }: Entry, operation: Operation): Promise<void> {
  const { call, copies } = operation
  if (file.path !== path) throw changing(path)
  const isIntact = await copies
    .get(sha256, path)
    .verify(call.signal)
    .then(
      () => true,
      () => false,
    )
  if ((await checksumOf(file, operation, !isIntact)) !== sha256) throw changing(path)
  if (!isIntact) copies.commit(() => {})
}

async function* contentOf(
  { path, sha256 }: Entry,
  replaced: OpenFile | undefined,
  { copies }: Operation,
): AsyncGenerator<Uint8Array> {
  yield* copies.get(sha256, `"${path}"`).read(chunkBytes)
  // A large file takes a while, and whatever was written to the old one meanwhile is in no checkpoint.
  if (replaced) await requireSteady(replaced)
}
