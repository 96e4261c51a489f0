import type { Command } from 'commander'
import { connectorsOf } from '../../plugins/science/check/fixtures.ts'
import { changeGrants, grantFor, powersOf, readGrants } from '../../plugins/science/manifest/grants.ts'
import { readManifest } from '../../plugins/science/manifest/read.ts'
import { confirm, isOnTerminal } from '../approve.ts'
import { configOf, refuseUrl } from '../connect.ts'
import { UsageError } from '../exit.ts'
import { tell } from '../print.ts'
import { bundledNames, manifestAt } from './manifest.ts'

export async function addManifest(path: string, { yes }: { yes?: boolean }, command: Command): Promise<void> {
  refuseUrl(command)
  const file = manifestAt(path)
  if (!file) throw new UsageError(`There is no connector.yaml at ${path}. A package is added in host.config.ts.`)
  const { config, settings } = await configOf(command)
  const wanted = grantFor(readManifest(file), file)
  const others = readGrants(settings.dataDir).filter((grant) => grant.file !== file)
  const configured = (config.plugins ?? []).flatMap(connectorsOf).flatMap(({ id, key }) => [id, key?.name ?? id])
  const taken = [...bundledNames(), ...configured, ...others.map(({ id }) => id)]
  // Python spells a dash as an underscore.
  const same = taken.find((id) => id.replaceAll('-', '_') === wanted.id.replaceAll('-', '_'))
  if (same) {
    const remedy = others.some(({ id }) => id === same) ? `, or run "labhost plugin remove ${same}"` : ''
    throw new UsageError(`The id "${same}" is taken. Give the manifest another${remedy}.`)
  }

  tell([`"${wanted.id}" would:`, ...powersOf(wanted).map((power) => `  ${power}`)].join('\n'))
  if (!yes && !isOnTerminal()) throw new UsageError('Nothing is granted. To grant that, give --yes.')
  if (!yes && !(await confirm('Grant this?'))) throw new Error('Nothing is granted.')
  await changeGrants(settings.dataDir, (grants) => [
    ...grants.filter((grant) => grant.file !== file && grant.id !== wanted.id),
    wanted,
  ])
  process.stdout.write(`Added "${wanted.id}" from ${file}\n`)
}

export async function removeManifest(id: string, command: Command): Promise<void> {
  refuseUrl(command)
  const { dataDir } = (await configOf(command)).settings
  const ids = readGrants(dataDir).map((grant) => grant.id)
  if (!ids.includes(id)) throw new UsageError(`"${id}" was not added. Added are: ${ids.join(', ') || 'none'}.`)
  await changeGrants(dataDir, (grants) => grants.filter((grant) => grant.id !== id))
  process.stdout.write(`Removed "${id}". Its files are unchanged.\n`)
}
