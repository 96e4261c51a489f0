import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { refuseUrl, settingsOf } from '../connect.ts'
import { tell } from '../print.ts'

export function unlock(program: Command): void {
  program
    .command('unlock')
    .description('take over a shared data folder from a machine on which labhost has died')
    .action(async (_, command: Command) => {
      refuseUrl(command)
      const { unlockDataFolder } = await import('../../core/store/machines.ts')
      const { dataDir } = await settingsOf(command)
      const machines = unlockDataFolder(dataDir).join(', ')
      tell(inert(machines ? `${machines} no longer holds ${dataDir}.` : `No other machine holds ${dataDir}.`))
    })
}
