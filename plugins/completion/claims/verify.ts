import { setImmediate } from 'node:timers/promises'
import type { StoredVersion } from 'labhost/plugins/data/contract'
import type { Authorship } from 'labhost/plugins/provenance/contract'
import { type Call, messageOf } from '#sdk'
import type { Needs } from '../needs.ts'
import type { Claims } from './extract.ts'
import { createLocator, type Located } from './locate.ts'

interface Lookup {
  located: Map<string, Located>
  absent: string[]
  /** Why some claims could not be looked for. */
  faults: unknown[]
}

interface Verification {
  problems: string[]
  unverified_reason: string | null
}

const namedOfFolder = 5

/** A fault of the host's leaves the claims unverified, since it must not make finishing impossible. */
export async function verifyClaims(claims: Claims, call: Call, needs: Needs): Promise<Verification> {
  try {
    const { located, absent, faults } = await lookUp(claims, call, needs)
    // One file that cannot be looked at does not excuse another that is missing.
    if (absent.length > 0) {
      const problem = `These are named in the output, but are no file or artifact of this session: ${absent.join(', ')}. A path starts at the workspace, and has no other words around it.`
      return { problems: [problem], unverified_reason: null }
    }
    if (faults.length > 0) throw faults[0]
    const foreign = located.size > 0 ? await notMadeHere(located, call, needs) : []
    const reason = `This session did not make ${foreign.join(', ')}. Check that each step succeeded and ended within its cell, and name inputs under another key.`
    return { problems: [], unverified_reason: foreign.length > 0 ? reason : null }
  } catch (error) {
    return { problems: [], unverified_reason: messageOf(error) }
  }
}

/** Why the claims no longer hold, or null if all that they name is still there. */
export async function recheckClaims(claims: Claims, call: Call, needs: Needs): Promise<string | null> {
  const { absent } = await lookUp(claims, call, needs).catch(() => ({ absent: [] }))
  return absent.length > 0 ? `By the end of the cell, these were gone: ${absent.join(', ')}.` : null
}

async function lookUp(claims: Claims, call: Call, { files, artifacts }: Needs): Promise<Lookup> {
  if (!files) throw new Error('Files cannot be looked for without the files plugin.')
  const found: Lookup = { located: new Map(), absent: [], faults: [] }
  if (claims.size === 0) return found
  const locate = createLocator(call, await files.batch(call), artifacts)
  // Files are listed before ids, since a name tells a reader more.
  for (const [name, kind] of [...claims].sort(([, a], [, b]) => a.localeCompare(b))) {
    try {
      const located = await locate(name, kind)
      if ('absence' in located) found.absent.push(located.absence)
      else found.located.set(name, located)
    } catch (error) {
      found.faults.push(error)
    }
    await setImmediate(undefined, { signal: call.signal })
  }
  return found
}

async function notMadeHere(located: Lookup['located'], call: Call, needs: Needs): Promise<string[]> {
  const { session } = call
  await needs.kernels.collectReport(call)
  const authorship = await needs.provenance.authorship(session, needs.kernels)
  return [...located].flatMap(([name, found]) => {
    if ('version' in found) {
      const { artifact_id, filename } = found.version
      const history = needs.artifacts?.list(session, { artifact_id }) ?? []
      return madeVersion(authorship, found.version, history)
        ? []
        : `"${filename}"${filename === name ? '' : ` (${name})`}`
    }
    const others = 'files' in found ? found.files.filter((file) => !authorship.madeFile(file)) : []
    const rest = others.length > namedOfFolder ? [`${others.length - namedOfFolder} more in "${name}"`] : []
    return [...others.slice(0, namedOfFolder).map(({ path }) => `"${path}"`), ...rest]
  })
}

/** `history` is the artifact's versions, oldest first. */
function madeVersion(authorship: Authorship, { checksum }: StoredVersion, history: StoredVersion[]): boolean {
  // A restored version is as the first one that had its bytes.
  const alike = history.filter((version) => version.checksum === checksum)
  // Bytes that came from no file were given by a search or a job.
  return alike[0]?.stamp === null || alike.some(({ stamp }) => stamp && authorship.madeStamp(stamp))
}
