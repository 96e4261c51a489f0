import { customType } from 'drizzle-orm/sqlite-core'
import { parseJson, stringifyJson } from '#lib/json'

/** As drizzle's `text({ mode: 'json' })`, for values from outside, whose integers may have any size. */
export const jsonColumn = customType<{ data: unknown; driverData: string }>({
  dataType: () => 'text',
  toDriver: (value) => stringifyJson(value),
  fromDriver: parseJson,
})
