import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import type { Method, Plugin } from 'labhost'
import { bundled } from 'labhost/plugins'
import { createTestHost } from 'labhost/testing'
import { builtIn } from '../../app/built-in.ts'
import { withCompanions } from '../../app/companions.ts'

export const checkout = fileURLToPath(new URL('../..', import.meta.url))

export const plugins: Plugin[] = [...builtIn, ...withCompanions(bundled)]

export const methodsOf = (plugin: Plugin): [string, Method][] => Object.entries(plugin.methods ?? {})

const declared = plugins.flatMap(methodsOf).map(([, method]) => method)
export const contributions = plugins.flatMap(({ contributes = [] }) => contributes)

export const flags = [...new Set([...declared, ...contributions].flatMap(({ flag }) => flag ?? []))]

/** Every method as callers see it listed with all flags on, and the flag that it needs. */
export async function describeMethods() {
  const host = await createTestHost({ flags })
  const listed = await host.listMethods().finally(host.close)
  return listed.map((method) => ({ ...method, flag: declared.find(({ name }) => name === method.name)?.flag }))
}

/** The parameters of each function under `host`, as a real kernel has them. Plugins' Python can add or replace some. */
export async function describeFacade(): Promise<Record<string, string[]>> {
  const host = await createTestHost({ flags, options: { kernel: { python: process.env.LABHOST_TEST_PYTHON } } })
  const cell = await host.run(readFileSync(new URL('facade.py', import.meta.url), 'utf8')).finally(host.close)
  if (cell.status !== 'ok') throw new Error(`Cannot describe the facade: ${JSON.stringify(cell)}`)
  return JSON.parse(cell.outputs.map(({ text }) => text).join(''))
}

/** The operations of the OpenAPI document, without the route of each method. */
export async function openApiPaths() {
  const host = await createTestHost()
  try {
    const headers = { authorization: `Bearer ${host.createToken({ kind: 'agent' }).token}` }
    const { paths } = await (await fetch(`${(await host.listen(0)).url}/openapi.json`, { headers })).json()
    return Object.entries(paths)
      .filter(([path]) => !path.includes('/call/'))
      .flatMap(([path, verbs]) =>
        Object.entries(verbs).map(([verb, operation]) => ({ route: `${verb.toUpperCase()} ${path}`, ...operation })),
      )
  } finally {
    await host.close()
  }
}
