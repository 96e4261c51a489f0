import type { Failure } from '#sdk'
import type { QueryRow, QueryTable } from '../contract.ts'
import type { Params } from '../methods/history.ts'
import type { Options } from '../options.ts'

export type Value = QueryRow[string]

export interface Query {
  sql: string
  params?: Params
  limit?: number
}

/** A SELECT over the store, with a table's columns and an integer `position` by which it can be read in parts. */
export interface Source {
  sql: string
  params: Record<string, string>
}

/** The first line that the query's process reads. */
export interface Setup extends Query {
  tables: Record<string, QueryTable['columns']>
  storeFile: string
  sources: Record<string, Source>
  limits: Pick<Options, 'querySeconds' | 'queryMemoryBytes' | 'queryRows' | 'queryResultBytes'>
}

/** Each line after it, for the tables that have no source. The query runs when the input ends. */
export type Batch = [table: string, rows: Value[][]]

export interface Rows {
  columns: string[]
  rows: Value[][]
}

/** All that the process prints. */
export type Answer = Rows | { error: Failure }
