import { rmSync } from 'node:fs'
import { eq } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { type Database, messageOf } from '#sdk'
import { reservations } from '../store/tables.ts'
import type { Processes } from './processes.ts'

interface Reserved {
  id: string
  opened: Promise<void>
}

/** The ids that projects' next sessions will get. They are stored, so that a crash leaves no folder behind. */
export class Reservations {
  readonly foldersOf: (id: string) => string[]
  readonly #db: Database
  readonly #processes: Processes
  readonly #byProject = new Map<string, Reserved & { open(): void }>()

  constructor(db: Database, processes: Processes, foldersOf: (id: string) => string[]) {
    this.#db = db
    this.#processes = processes
    this.foldersOf = foldersOf
  }

  reserve(project: string): Reserved {
    const standing = this.#byProject.get(project)
    if (standing) return standing
    const id = newId('ses')
    this.adopt(id)
    let open!: () => void
    const opened = new Promise<void>((resolve) => {
      open = resolve
    })
    this.#byProject.set(project, { id, opened, open })
    return { id, opened }
  }

  /** Answers for the folders of an id that no session has. If this process dies, the next removes them. */
  adopt(id: string): void {
    this.#db.insert(reservations).values({ id, process: this.#processes.self }).run()
  }

  /** The id for a new session. */
  take(project: string): string {
    const reserved = this.#byProject.get(project)
    if (!reserved) return newId('ses')
    this.#byProject.delete(project)
    this.#db.delete(reservations).where(eq(reservations.id, reserved.id)).run()
    reserved.open()
    return reserved.id
  }

  cancel(project: string, id: string): void {
    if (this.#byProject.get(project)?.id !== id) return
    this.#byProject.delete(project)
    this.discard(id)
  }

  discardAbandoned(onFailure: (message: string) => void): void {
    for (const { id, process } of this.#db.select().from(reservations).all()) {
      try {
        if (!this.#processes.isAlive(process)) this.discard(id)
      } catch (error) {
        onFailure(`Could not remove the folders of ${id}: ${messageOf(error)}`)
      }
    }
  }

  discard(id: string): void {
    for (const folder of this.foldersOf(id)) rmSync(folder, { recursive: true, force: true })
    this.#db.delete(reservations).where(eq(reservations.id, id)).run()
  }
}
