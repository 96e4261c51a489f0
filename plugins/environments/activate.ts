import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { getOrSet } from '#lib/maps'
import { orElse } from '#lib/or-else'
import { HostError, type Implementation, makeFolder, type Session } from '#sdk'
import { Builder } from './builder.ts'
import { type Building, buildingFor, type environments } from './contract.ts'
import { filesOf, type PackageFile, type Spec } from './lock.ts'
import { type methods, projectFileIn, type Summary } from './methods.ts'
import type { Context } from './needs.ts'
import { type Named, Project } from './project.ts'
import { planFor, rebuild } from './recorded.ts'
import { Store } from './store.ts'

const nothing: Spec = { pypi: [], conda: [], channels: [], python: null, variables: {}, file: null }

export function activate(context: Context): Implementation<typeof methods, { environments: typeof environments }> {
  const { settings } = context
  const stores = new Map<string, Store>()
  context.onDispose(() => {
    for (const store of stores.values()) store.close()
  })

  const storeOf = ({ user }: Session): Store => getOrSet(stores, user, () => new Store(settings, user))
  const projectOf = ({ who }: Building): Project => new Project(who.session, settings)
  /** What it builds or finds stays held, since a kernel may be using it. */
  const builderOf = ({ who, onProgress }: Building): Builder =>
    new Builder(context, who, storeOf(who.session), onProgress)

  async function briefly<Result>(building: Building, work: (builder: Builder) => Promise<Result>): Promise<Result> {
    const builder = builderOf(building)
    return work(builder).finally(() => builder.release())
  }

  return {
    environments: {
      folder(session) {
        const { layers } = storeOf(session)
        // A kernel can do without it, where the cache cannot be written.
        orElse(() => makeFolder(layers))
        return layers
      },
      open: (building, name) => projectOf(building).open(builderOf(building), name),
      async openFile(building, path) {
        const [builder, project] = [builderOf(building), projectOf(building)]
        await project.create(builder, path, await builder.solver.read(path, true), building.who.signal)
        return project.open(builder, path)
      },
      added: (building, executable) => projectOf(building).added(builderOf(building), executable),
      add: (building, interpreter, wanted) =>
        projectOf(building).add(builderOf(building), interpreter, wanted, building.who.signal),
      pack: (building, lock) =>
        briefly(building, async (builder) => ({
          ...(await planFor(builder, lock, true)),
          pathOf: (file: PackageFile) => builder.store.pathOf(file),
        })),
      async rebuild(building, lock, { mayBuild, packed }) {
        const builder = builderOf(building)
        for (const file of packed && mayBuild ? filesOf(packed.plan) : [])
          if (!builder.store.has(file)) await builder.store.add(file, packed?.open(file) ?? [])
        return rebuild(builder, lock, packed?.plan, mayBuild)
      },
    },

    async create({ name, packages = [], conda = [], python, file: given }, call) {
      const { workspace } = call.session
      const isBare = packages.length + conda.length === 0 && !python
      const file = given ?? (isBare ? ownFileIn(workspace) : undefined)
      const building = buildingFor(context, call)
      const { named, replaced } = await briefly(building, async (builder) => {
        const read = file ? await builder.solver.read(resolve(workspace, file), false) : nothing
        const isCondas = (spec: string): boolean => /^[\w./:-]+::/.test(spec)
        const spec = {
          ...read,
          pypi: [...read.pypi, ...packages.filter((each) => !isCondas(each))],
          conda: [...read.conda, ...conda, ...packages.filter(isCondas)],
          python: python ?? read.python,
        }
        return projectOf(building).create(builder, name, spec, call.signal)
      })
      await storeOf(call.session).sweep()
      return { ...summaryOf(named), replaced }
    },

    list: (_, { session }) => ({ environments: new Project(session, settings).list().map(summaryOf) }),

    async delete({ name }, { session }) {
      new Project(session, settings).delete(name)
      await storeOf(session).sweep()
      return { deleted: name }
    },
  }
}

function ownFileIn(workspace: string): string {
  const file = projectFileIn(workspace) ?? 'pyproject.toml'
  if (existsSync(join(workspace, file))) return file
  throw new HostError(
    'invalid_input',
    'Give packages or a file. The workspace has no environment.yml, requirements.txt or pyproject.toml.',
  )
}

function summaryOf({ name, spec, plan, created_at }: Named): Summary {
  const versions = (files: PackageFile[]): Record<string, string> =>
    Object.fromEntries(files.map((file) => [file.name, file.version]))
  const requested = [...spec.conda, ...spec.pypi, ...(spec.file ? [spec.file.path] : [])]
  return {
    name,
    python: plan.python,
    requested,
    packages: versions(plan.pypi),
    conda: versions(plan.conda),
    created_at,
  }
}
