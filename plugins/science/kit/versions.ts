// Warnings for a record that is not the version that was asked for, or is no longer current.

import { some } from '#lib/wording'
import type { Connector, Row } from './connector.ts'
import type { AskedId } from './ids.ts'

interface Answer {
  asked: AskedId
  row: Pick<Row, 'versionedId'>
}

/** A warning that names both versions, wherever an answer is not known to be the one that was asked for. */
export function versionWarnings({ source }: Connector, answers: Answer[]): string[] {
  const others = answers
    .filter(({ asked, row }) => asked.versionedId && asked.versionedId !== row.versionedId)
    .map(({ asked, row }) => `${row.versionedId ?? 'an unstated version'} in place of ${asked.versionedId}`)
  return others.length > 0 ? [`${source} serves only current versions, and gave ${some(others)}.`] : []
}

export function obsoleteWarnings({ source }: Connector, rows: Pick<Row, 'id' | 'obsolete'>[]): string[] {
  const named = rows
    .filter(({ obsolete }) => obsolete)
    .map(({ id, obsolete }) =>
      obsolete?.replacedBy?.length ? `${id} (see ${obsolete.replacedBy.join(', ')})` : `${id}`,
    )
  return named.length > 0 ? [`Obsolete in ${source}: ${some(named)}.`] : []
}
