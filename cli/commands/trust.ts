import { existsSync, statSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import type { Command } from 'commander'
import { confirm, isOnTerminal } from '../approve.ts'
import { UsageError } from '../exit.ts'
import { tell } from '../print.ts'

export function trust(program: Command): void {
  program
    .command('trust')
    .description("let a folder's host.config.ts load as it is now; it is code, so read it first")
    .argument('[path]', 'the config, or its folder', '.')
    .option('--revoke', 'stop trusting it')
    .action(async (path: string, { revoke }: { revoke?: boolean }) => {
      const { configName } = await import('../../app/config/load.ts')
      const stats = (file: string): ReturnType<typeof statSync> => statSync(file, { throwIfNoEntry: false })
      const file = stats(path)?.isDirectory() ? resolve(path, configName) : resolve(path)
      if (!stats(file)) throw new UsageError(`There is no ${file}. Create one with "labhost init".`)
      if (!revoke) return grant(file)
      const { distrust } = await import('../../app/config/trust.ts')
      distrust(file)
      process.stdout.write(`No longer trusting ${file}\n`)
    })
}

async function grant(file: string): Promise<void> {
  const { contentOf, standingOf, trust } = await import('../../app/config/trust.ts')
  const content = await contentOf(file)
  const standing = await standingOf(file, content)
  if (standing.status === 'changed') {
    tell(['Since you last trusted it:', ...standing.changes].join('\n'))
    if (isOnTerminal() && !(await confirm('Trust this?'))) throw new Error(`${file} is still not trusted.`)
  }
  trust(file, content)
  const imported = Object.keys(content).length - 1
  process.stdout.write(`Trusted ${file}${imported > 0 ? `, and the files that it imports (${imported})` : ''}\n`)
}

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
