import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from './declarations.ts'
import { referenceFiles } from './reference/index.ts'
import { writeStoreFixture } from './store/write.ts'
import { updateSnapshot } from './surface/snapshot.ts'

const generators = {
  async reference() {
    for (const [path, text] of Object.entries(await referenceFiles())) writeFileSync(join(checkout, path), text)
  },
  surface: updateSnapshot,
  store: writeStoreFixture,
}

const asked = process.argv.slice(2)
if (asked.length === 0 || !asked.every((name) => Object.hasOwn(generators, name))) {
  console.error(`Name one or more of: ${Object.keys(generators).join(', ')}.`)
  process.exit(2)
}
for (const name of asked) await generators[name]()
