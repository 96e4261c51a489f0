import type { VNode } from 'preact'
import type { Params } from '../../route.ts'
import { Database } from './database.tsx'
import { DatabaseList } from './list.tsx'

export function DatabasesPage({ params: { database, operation } }: { params: Params }): VNode {
  return database ? <Database key={database} id={database} chosen={operation} /> : <DatabaseList />
}
