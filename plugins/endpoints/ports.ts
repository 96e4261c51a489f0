import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'
import { and, count, eq, lt, notInArray } from 'drizzle-orm'
import { type Database, HostError } from '#sdk'
import { endpoints, ports } from './tables.ts'

const heldMilliseconds = 24 * 3600 * 1000
const maxPerProject = 500

export async function allocatePort(db: Database, project: string): Promise<number> {
  const specs = db.select().from(endpoints).all()
  const inUse = specs.flatMap(({ spec, proposed }) => [spec.port ?? 0, proposed?.port ?? 0])
  db.delete(ports)
    .where(and(lt(ports.allocated_at, Date.now() - heldMilliseconds), notInArray(ports.port, [...new Set(inUse)])))
    .run()
  const { held = 0 } = db.select({ held: count() }).from(ports).where(eq(ports.project, project)).get() ?? {}
  if (held >= maxPerProject) {
    throw new HostError('too_large', `This project holds ${maxPerProject} ports. One that is unused is freed in a day.`)
  }

  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(20_000, 30_000)
    if (inUse.includes(port) || !(await isFree(port))) continue
    const taking = db.insert(ports).values({ port, project, allocated_at: Date.now() }).onConflictDoNothing()
    if (taking.run().changes > 0) return port
  }
  throw new HostError('unavailable', 'No free port was found from 20000 to 29999.')
}

export function isAllocated(db: Database, project: string, port: number): boolean {
  return db.select().from(ports).where(eq(ports.port, port)).get()?.project === project
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false))
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)))
  })
}
