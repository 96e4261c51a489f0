import { join } from 'node:path'
import type { Command } from 'commander'
import { makeFolder, replaceFile } from '#sdk'
import { fixtureName } from '../../plugins/science/check/fixtures.ts'
import { readGrants } from '../../plugins/science/manifest/grants.ts'
import { refuseUrl, settingsOf, withSession } from '../connect.ts'
import { exitStatus, UsageError } from '../exit.ts'
import { tell } from '../print.ts'
import { connectorsAt, manifestAt } from './manifest.ts'

interface Captured {
  bodies: Record<string, string>
  failures: string[]
}

/** It goes through a host, so that grants, rules, keys and rate limits hold. */
export async function recordFixtures(path: string, command: Command): Promise<void> {
  refuseUrl(command)
  const [{ connectors, fixtures }, file] = [await connectorsAt(path), manifestAt(path)]
  const { dataDir } = await settingsOf(command)
  if (file && !readGrants(dataDir).some((grant) => grant.file === file && grant.id === connectors[0]?.id))
    throw new UsageError(`It may not reach its service yet. Grant that with: labhost plugin add ${path}`)

  await withSession(command, undefined, async (session) => {
    for (const connector of connectors) {
      const { bodies, failures } = await session.call<Captured>('science.capture', { database: connector.id })
      for (const name of Object.keys(connector.endpoints).map((endpoint) => fixtureName(connector, endpoint))) {
        const body = bodies[name]
        if (body === undefined) continue
        makeFolder(join(fixtures, connector.id))
        replaceFile(join(fixtures, connector.id, name), body)
        process.stdout.write(`Wrote ${join(fixtures, connector.id, name)}\n`)
      }
      for (const failure of failures) tell(failure)
      if (failures.length > 0) process.exitCode = exitStatus.failed
    }
  })
}
