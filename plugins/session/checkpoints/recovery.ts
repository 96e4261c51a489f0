import type { Kernels } from 'labhost/plugins/kernel/contract'
import type { Session } from '#sdk'
import type { History } from '../history.ts'
import type { Recovery, Revert } from '../records.ts'

const lostCellsShown = 20

export function howToRecover({ checkpoint_id, undo_checkpoint_id }: Revert): string {
  return (
    'Some files are reverted and some are not, but none is lost. ' +
    `Finish with session_revert("${checkpoint_id}"), or go back with session_revert("${undo_checkpoint_id}").`
  )
}

export function recoveryOf(session: Session, history: History, kernels: Kernels, isReverting: boolean): Recovery {
  const { revert, crash_noticed_at } = history.state()
  if (revert && isReverting) return { status: 'reverting', message: 'A revert is changing the files now.', revert }

  // A host that is stopped in good order loses its running cells too.
  const lost = kernels.outline(session.id).filter(({ status }) => status === 'lost')
  const lost_cells = lost.slice(-lostCellsShown).map(({ cell_id }) => cell_id)
  const losses = crash_noticed_at ? { crash_noticed_at, lost_cells } : lost.length > 0 && { lost_cells }
  if (revert) {
    const message = `A revert was cut short. ${howToRecover(revert)}`
    return { status: 'revert_interrupted', message, revert, ...losses }
  }
  if (!losses) return { status: 'clean', message: 'There is nothing to recover.' }
  const sentences = [
    `A host ${crash_noticed_at ? 'died' : 'stopped'} while it held this session.`,
    lost.length > 0 && `${lost.length} cell(s) never ended, and may have left files half written.`,
    'The variables from then are lost; files and checkpoints are not.',
  ]
  return { status: 'recovered', message: sentences.filter(Boolean).join(' '), ...losses }
}
