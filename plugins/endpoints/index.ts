import { hash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { and, eq, type SQL } from 'drizzle-orm'
import { kernels } from 'labhost/plugins/kernel/contract'
import { didYouMean } from '#lib/wording'
import { type Call, definePlugin, HostError } from '#sdk'
import { type Endpoint, methods, type Spec } from './methods.ts'
import { allocatePort, isAllocated } from './ports.ts'
import { probe } from './probe.ts'
import { describeChange, specOf } from './spec.ts'
import { endpoints, masks, migrations, type Row } from './tables.ts'

export default definePlugin({
  id: 'endpoints',
  apiVersion: 1,
  summary: 'A record of model servers, and whether they answer.',
  methods,
  needs: { kernels },
  migrations,
  masks,

  activate({ db, secrets, needs }) {
    const shownTo = new WeakMap<Call, Spec>()

    const all = ({ session }: Call): Row[] =>
      db.select().from(endpoints).where(eq(endpoints.project, session.project)).orderBy(endpoints.name).all()

    const lookUp = ({ session: { project } }: Call, name: string): Row | undefined =>
      db.select().from(endpoints).where(keyOf({ project, name })).get()

    function find(call: Call, name: string): Row {
      const row = lookUp(call, name)
      if (row) return row
      const known = all(call).map((each) => each.name)
      throw new HostError(
        'not_found',
        `This project has no endpoint "${name}".${didYouMean(name, known)} Add it with endpoints.register.`,
      )
    }

    function change(row: Row, changes: Partial<Row>): Endpoint {
      db.update(endpoints).set(changes).where(keyOf(row)).run()
      return toEndpoint({ ...row, ...changes })
    }

    return {
      freePort: (_, { session }) => allocatePort(db, session.project),

      list: (_, call) => all(call).map(toEndpoint),

      status: ({ name }, call) => toEndpoint(find(call, name)),

      async register(registration, call) {
        const { name } = registration
        const { project } = call.session
        const needsPort = !registration.url && !registration.port && !portOf(lookUp(call, name))
        const spare = needsPort ? await allocatePort(db, project) : undefined
        // Looked up again, since the same registration made twice at once must not differ by its port.
        const spec = secrets.mask(call.session, specOf(registration, portOf(lookUp(call, name)) ?? spare))
        const adding = db.insert(endpoints).values({ project, name, spec, status: 'registered' }).onConflictDoNothing()
        const isNew = adding.run().changes > 0
        const row = find(call, name)
        const isRepeat = isDeepStrictEqual(row.proposed ?? row.spec, spec)
        return isRepeat ? { ...toEndpoint(row), changed: isNew } : { ...change(row, { proposed: spec }), changed: true }
      },

      approve: {
        guard({ name }, call) {
          const { spec, proposed } = find(call, name)
          if (!proposed) throw new HostError('conflict', `No change to "${name}" is waiting for approval.`)
          shownTo.set(call, proposed)
          // An approval that is answered after a restart is matched by its target, so that names this very change.
          const revision = hash('sha256', JSON.stringify(proposed)).slice(0, 16)
          return { target: `${name}@${revision}`, aliases: [name], needsPerson: describeChange(spec, proposed) }
        },
        handle({ name }, call) {
          const row = find(call, name)
          if (!row.proposed || !isDeepStrictEqual(row.proposed, shownTo.get(call))) {
            throw new HostError('conflict', `"${name}" was changed again while a person was deciding. Ask again.`)
          }
          return change(row, { spec: row.proposed, proposed: null, status: 'registered' })
        },
      },

      async probe({ name }, call) {
        const { spec, project } = find(call, name)
        const isOwnPort = spec.port !== null && isAllocated(db, project, spec.port)
        const { ready, detail } = await probe(call, needs.kernels, spec, isOwnPort)
        const row = find(call, name)
        const isCurrent = isDeepStrictEqual(row.spec, spec)
        const { status } = isCurrent ? change(row, { status: ready ? 'live' : 'starting' }) : toEndpoint(row)
        return { name, url: spec.url, ready: status === 'live' && ready, status, detail }
      },
    }
  },
})

function keyOf({ project, name }: Pick<Row, 'project' | 'name'>): SQL | undefined {
  return and(eq(endpoints.project, project), eq(endpoints.name, name))
}

function portOf(row: Row | undefined): number | undefined {
  return row?.spec.port ?? row?.proposed?.port ?? undefined
}

function toEndpoint({ name, spec, proposed, status }: Row): Endpoint {
  return { name, ...spec, proposed, status: proposed ? 'awaiting_approval' : status }
}
