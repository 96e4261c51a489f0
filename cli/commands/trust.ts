import { statSync } from 'node:fs'
import { resolve } from 'node:path'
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
      await (revoke ? withdraw(file) : grant(file))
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

async function withdraw(file: string): Promise<void> {
  const { distrust } = await import('../../app/config/trust.ts')
  distrust(file)
  process.stdout.write(`No longer trusting ${file}\n`)
}
