import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname, join } from 'node:path'
import { ownFolder } from '#sdk/version'
import { manifestSchema } from '../../plugins/science/manifest/json-schema.ts'
import { UsageError } from '../exit.ts'
import { bundledNames } from './manifest.ts'

const require = createRequire(import.meta.url)
const templateId = 'my-connector'

/** Returns the new connector's id. Each template is a real example, so that it is tested with the rest. */
export function scaffold(folder: string, { code = false }: { code?: boolean }): string {
  const template = join(ownFolder, 'examples', code ? 'connector' : 'manifest')
  const id = idFor(basename(folder))
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).some((name) => name !== '.git'))) {
    throw new UsageError(`${folder} already exists, and is unchanged. Name a new or empty folder.`)
  }
  const copied = readdirSync(template, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(template, name)).isFile())
    .map((name) => [name, readFileSync(join(template, name), 'utf8')] as const)
  const generated = code ? packageFiles() : { 'connector.schema.json': manifestSchema() }
  for (const [name, text] of [...copied, ...Object.entries(generated)]) {
    const file = join(folder, name.replaceAll(templateId, id))
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text.replaceAll(templateId, id), { flag: 'wx' })
  }
  return id
}

function idFor(folderName: string): string {
  const words = folderName.toLowerCase().match(/[a-z0-9]+/g) ?? []
  const id = words.join('-').replace(/^labhost-(plugin-|connector-)?/, '')
  if (!/^[a-z]/.test(id)) {
    throw new UsageError(`"${folderName}" cannot name a connector. Start the folder's name with a letter, as in my-db.`)
  }
  if (bundledNames().has(id)) {
    throw new UsageError(`labhost already has a connector "${id}". Give the folder another name.`)
  }
  return id
}

/** These are not in the template, where they would cut it off from the package around it. */
function packageFiles(): Record<string, string> {
  const own = require('labhost/package.json')
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`
  return {
    '.gitignore': 'node_modules\n',
    'package.json': json({
      name: `labhost-${templateId}`,
      version: '0.1.0',
      type: 'module',
      exports: './index.ts',
      files: ['index.ts', 'fixtures'],
      scripts: { test: 'tsc && tsx --test index.test.ts' },
      // The host supplies labhost. As an optional peer, it is never looked for in a registry.
      peerDependencies: { labhost: `>=${own.version}` },
      peerDependenciesMeta: { labhost: { optional: true } },
      devDependencies: {
        '@types/node': own.devDependencies['@types/node'],
        tsx: own.dependencies.tsx,
        typescript: own.devDependencies.typescript,
      },
    }),
    'tsconfig.json': json({
      compilerOptions: {
        target: 'ES2023',
        module: 'Preserve',
        types: ['node'],
        strict: true,
        noEmit: true,
        allowImportingTsExtensions: true,
        skipLibCheck: true,
        // A dependency by path would make npm run labhost's build, whose sources an installed copy lacks.
        paths: {
          labhost: [join(ownFolder, 'dist/index')],
          'labhost/testing': [join(ownFolder, 'dist/testing/index')],
          'labhost/plugins/*/contract': [join(ownFolder, 'dist/plugins/*/contract')],
        },
      },
    }),
  }
}
