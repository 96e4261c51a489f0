import { resolve } from 'node:path'
import type { Command } from 'commander'
import { tell } from '../print.ts'

export function plugin(program: Command): void {
  const group = program.command('plugin').description('write, check and add a science database')
  const place = ['<path>', 'a connector.yaml, or the folder of one or of a package'] as const

  group
    .command('new')
    .description('write a working manifest, with a fixture')
    .argument('<folder>', 'a new or empty folder; its name gives the connector its id')
    .option('--code', 'write a TypeScript package instead')
    .action(async (folder: string, options: { code?: boolean }) => {
      const { scaffold } = await import('../plugin/scaffold.ts')
      const id = scaffold(resolve(folder), options)
      process.stdout.write(`Wrote the connector "${id}" in ${resolve(folder)}\n`)
      tell(`Its README.md says what to change. Check it with: labhost plugin test ${folder}`)
    })

  group
    .command('test')
    .description("show the records that a connector's fixtures give, and check them; a package's code is run")
    .argument(...place)
    .option('--json', 'print {ok, checks}')
    .action(async (path: string, options) => (await import('../plugin/check.ts')).checkOffline(path, options))

  group
    .command('add')
    .description('let a manifest reach its origins and read its key; a running host takes it up')
    .argument('<path>', 'a connector.yaml, or its folder')
    .option('--yes', 'grant without asking')
    .action(async (path: string, options, command: Command) =>
      (await import('../plugin/grant.ts')).addManifest(path, options, command),
    )

  group
    .command('remove')
    .description('take back what "plugin add" granted')
    .argument('<id>', "the connector's id")
    .action(async (id: string, _, command: Command) => (await import('../plugin/grant.ts')).removeManifest(id, command))

  group
    .command('record')
    .description("save what the service answers to a connector's probes as its fixtures")
    .argument(...place)
    .action(async (path: string, _, command: Command) =>
      (await import('../plugin/record.ts')).recordFixtures(path, command),
    )
}
