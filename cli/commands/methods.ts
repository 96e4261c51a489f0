import type { Command } from 'commander'
import { didYouMean } from '#lib/wording'
import type { MethodDescription } from '#sdk'
import { withConnection } from '../connect.ts'
import { UsageError } from '../exit.ts'
import { printJson, printList, printTable } from '../print.ts'

export function methods(program: Command): void {
  program
    .command('methods')
    .description('list the methods, or describe one')
    .argument('[name]', 'the method to describe')
    .option('--json', 'print {methods}, with their schemas')
    .action(async (name: string | undefined, { json }: { json?: boolean }, command: Command) => {
      const all = await withConnection(command, (connection) => connection.listMethods())
      const named = all.find((method) => method.name === name)
      if (name !== undefined && !named) {
        const names = all.map((method) => method.name)
        throw new UsageError(`There is no method "${name}".${didYouMean(name, names)}`)
      }
      if (json) printJson({ methods: named ? [named] : all })
      else if (named) describe(named)
      else printList(all, { method: 'name', default: 'default', summary: 'summary' })
    })
}

function describe({ name, summary, description, example, input_schema }: MethodDescription): void {
  const paragraphs = [`${name}: ${summary}`, description, example && `Example: ${example}`]
  process.stdout.write(`${paragraphs.filter(Boolean).join('\n\n')}\n\n`)
  const rows = Object.entries(input_schema.properties ?? {}).map(([argument, schema]) => {
    const field = typeof schema === 'object' ? schema : {}
    const fallback = input_schema.required?.includes(argument) ? 'required' : JSON.stringify(field.default ?? null)
    return [argument, field.enum?.join(' | ') ?? String(field.type ?? 'any'), fallback, field.description ?? '']
  })
  if (rows.length > 0) printTable(['argument', 'type', 'default', 'meaning'], rows)
}
