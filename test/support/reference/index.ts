import { manifestSchema } from '../../../plugins/science/manifest/json-schema.ts'
import { databases } from './databases.ts'
import { commands, routes } from './interfaces.ts'
import { limits } from './limits.ts'
import { manifest } from './manifest.ts'
import { methods } from './methods.ts'
import { settings } from './settings.ts'

const notice = '<!-- Written by "npm run generate -- reference". -->'

/** The text of each generated file, by its path. */
export async function referenceFiles(): Promise<Record<string, string>> {
  const files = { 'plugins/science/connector.schema.json': manifestSchema() }
  for (const [name, parts] of Object.entries({ methods, commands, settings, limits, routes, databases, manifest }))
    files[`docs/reference/${name}.md`] = `${[notice, ...(await parts())].filter(Boolean).join('\n\n')}\n`
  return files
}
