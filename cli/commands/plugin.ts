import { join, resolve } from 'node:path'
import type { Command } from 'commander'
import { exitStatus } from '../exit.ts'
import { printJson, printList, tell } from '../print.ts'

export function plugin(program: Command): void {
  const group = program.command('plugin').description('make and check a package that adds a science database')

  group
    .command('new')
    .description('write a working connector package, with a fixture and a test')
    .argument('<folder>', 'a new or empty folder; its name gives the connector its id')
    .action(async (folder: string) => {
      const { scaffold } = await import('../plugin/scaffold.ts')
      const id = scaffold(resolve(folder))
      process.stdout.write(`Wrote the connector "${id}" in ${resolve(folder)}\n`)
      tell(`Its README.md says what to change. Check it with: labhost plugin test ${folder}`)
    })

  group
    .command('test')
    .description("check a package's connectors against their fixtures, with no network; this runs its code")
    .argument('<folder>', 'the package')
    .option('--json', 'print {ok, checks}')
    .action(async (folder: string, { json }: { json?: boolean }) => {
      const { importPlugin } = await import('../plugin/import.ts')
      const { checkConnectors } = await import('../../testing/connectors.ts')
      const checks = await checkConnectors(await importPlugin(resolve(folder)), join(resolve(folder), 'fixtures'))
      const failed = checks.filter(({ problem }) => problem).length
      if (json) printJson({ ok: failed === 0, checks })
      else {
        printList(checks, {
          connector: 'connector',
          result: ({ problem }) => (problem ? 'FAILED' : 'ok'),
          check: ({ claim, problem }) => (problem ? `${claim}. ${problem}` : claim),
        })
        tell(`${checks.length - failed} of ${checks.length} checks passed.`)
      }
      if (failed > 0) process.exitCode = exitStatus.failed
    })
}
