import type { Server } from './server.ts'
import type { Site } from './site.ts'
import type { Call } from './steps.ts'

/** A host at rest between two rounds. */
export interface Weighing {
  calls: number
  heapMiB: number
  residentMiB: number
  descriptors: number
}

/** How much each may grow after the first half of a run. A spare kernel, alive or not, is 14 descriptors. */
const allowed = { heapMiB: 4, residentMiB: 48, descriptors: 24 }

export async function weigh(site: Site, server: Server, call: Call): Promise<Weighing> {
  const heapBytes = await call<number>('endurance.weigh')
  const headers = { authorization: `Bearer ${site.token}`, connection: 'close' }
  const metrics = await (await fetch(`${await server.url}/metrics`, { headers })).text()
  const read = (name: string): number => Number(new RegExp(`^${name} (.+)$`, 'm').exec(metrics)?.[1])
  if (read('labhost_calls_in_flight') !== 0) site.ledger.fault('ended', 'A host at rest has calls in flight.')
  return {
    calls: site.ledger.calls,
    heapMiB: heapBytes / 2 ** 20,
    residentMiB: read('process_resident_memory_bytes') / 2 ** 20,
    descriptors: read('process_open_fds'),
  }
}

/** Compares the least of a run's last fifth with the most of its first half, so that a passing peak is no leak. */
export function growth(weighings: Weighing[]): string[] {
  const firstHalf = weighings.slice(0, Math.ceil(weighings.length / 2))
  const lastFifth = weighings.slice(-Math.ceil(weighings.length / 5))
  return (['heapMiB', 'residentMiB', 'descriptors'] as const).flatMap((measure) => {
    const before = Math.max(...firstHalf.map((each) => each[measure]))
    const after = Math.min(...lastFifth.map((each) => each[measure]))
    return after - before <= allowed[measure] ? [] : [`${measure} grew from ${before.toFixed()} to ${after.toFixed()}.`]
  })
}
