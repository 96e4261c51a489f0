import { existsSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import type { Command } from 'commander'
import { UsageError } from '../exit.ts'
import { tell } from '../print.ts'

export function init(program: Command): void {
  program
    .command('init')
    .description('write a host.config.ts in this folder, and trust it')
    .action(async () => {
      const { configName } = await import('../../app/config/load.ts')
      const { contentOf, stockConfig, trust } = await import('../../app/config/trust.ts')
      const { syncToDisk } = await import('#lib/sync')
      const file = resolve(configName)
      if (existsSync(file))
        throw new UsageError(`${file} already exists, and is unchanged. Read it, then run "labhost trust".`)
      writeFileSync(file, stockConfig, { flag: 'wx' })
      syncToDisk(file, dirname(file))
      trust(file, await contentOf(file))
      process.stdout.write(`Wrote and trusted ${file}\n`)
      tell('After you change it, run "labhost trust".')
    })
}
