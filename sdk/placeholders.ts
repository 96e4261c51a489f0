import { type Placeholder, sql } from 'drizzle-orm'

/** The values of a prepared statement, one for each column and under its name. */
export function placeholders<Name extends string>(columns: Record<Name, unknown>): Record<Name, Placeholder> {
  return Object.fromEntries(Object.keys(columns).map((name) => [name, sql.placeholder(name)])) as never
}
