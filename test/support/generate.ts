import { writeFileSync } from 'node:fs'
import { manifestSchema } from '../../plugins/science/manifest/json-schema.ts'
import { describeFacade } from './declarations.ts'
import { operationsFile, operationsReference, schemaFile } from './operations.ts'
import { methodReference, referenceFile } from './reference.ts'
import { writeStoreFixture } from './store/write.ts'
import { updateSnapshot } from './surface/snapshot.ts'

const generators = {
  methods: async () => writeFileSync(referenceFile, await methodReference(await describeFacade())),
  databases: () => writeFileSync(operationsFile, operationsReference()),
  schema: () => writeFileSync(schemaFile, manifestSchema()),
  surface: updateSnapshot,
  store: writeStoreFixture,
}

const asked = process.argv.slice(2)
if (asked.length === 0 || !asked.every((name) => Object.hasOwn(generators, name))) {
  console.error(`Name one or more of: ${Object.keys(generators).join(', ')}.`)
  process.exit(2)
}
for (const name of asked) await generators[name]()
