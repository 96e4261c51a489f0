import { HostError } from '#sdk'
import { forEach } from './for-each.ts'
import { type Plan, sparing } from './plan.ts'
import type { Operation } from './snapshot.ts'

/** Holds a plan to the rules of `write_file`, so that a revert is no way round them. */
export async function assessPlan(
  whole: Plan,
  { call, files, settings }: Operation,
): Promise<{ plan: Plan; needsPerson?: string }> {
  const refusals = new Map<string, string>()
  const concerns: string[] = []

  await forEach(whole.steps, call.signal, async ({ path }) => {
    try {
      const { needsPerson } = await files.assess(call, path, 'write')
      if (needsPerson && settings.attended) concerns.push(needsPerson)
      else if (needsPerson) refusals.set(path, `${needsPerson} That needs a person, and nobody is there to ask.`)
    } catch (error) {
      if (!(error instanceof HostError)) throw error
      // Any other obstacle, such as a file where a folder must be, may be gone when the step's turn comes.
      if (error.code === 'denied') refusals.set(path, error.message)
    }
  })
  return { plan: sparing(whole, ({ path }) => refusals.get(path)), needsPerson: concerns.sort().join(' ') || undefined }
}
