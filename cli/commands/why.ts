import { resolve } from 'node:path'
import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { hasCode } from '#sdk/error-codes'
import type { Why } from '../../plugins/data/methods/lineage.ts'
import { remoteUrl, withConnection } from '../connect.ts'
import { exitStatus, UsageError } from '../exit.ts'
import { formatTime, printJson, tell } from '../print.ts'

interface Options {
  json?: boolean
  script?: boolean
  session?: string
}

interface Branch {
  label: string
  branches: Branch[]
}

export function why(program: Command): void {
  program
    .command('why')
    .description('show the inputs and the steps that made a file')
    .argument('<file>', "one that a cell of this folder's sessions wrote")
    .option('--script', 'print only a script that makes it again under "labhost run"')
    .option('--session <id>', "for a file in a session's own workspace")
    .option('--json', 'print {inputs, retrievals, steps, script, complete, gaps, …}')
    .addHelpText('after', '\nExit status: 1 if no cell wrote the file.')
    .action(async (file: string, options: Options, command: Command) => {
      const found = await askWhy(command, file, options.session)
      if (options.json) printJson(found)
      else process.stdout.write(options.script ? found.script : describe(found))
      for (const gap of options.json ? [] : found.gaps) tell(inert(gap), 'warn')
      if (!found.producing_cell_id && !found.complete) process.exitCode = exitStatus.failed
    })
}

export function askWhy(command: Command, file: string, wanted?: string): Promise<Why> {
  const isHere = !wanted && !remoteUrl(command) && !command.optsWithGlobals().workspace
  return withConnection(command, async (connection) => {
    const session = await (wanted ? connection.resumeSession(wanted) : connection.openSession())
    try {
      return await session.call<Why>('why', { path: isHere ? resolve(file) : file })
    } catch (error) {
      throw hasCode(error, 'unknown_method')
        ? new UsageError('This needs the data plugin. Add it to "plugins".')
        : error
    } finally {
      if (!wanted) await connection.deleteSession(session.id)
    }
  })
}

function describe({ filename, changed, producing_cell_id, inputs, retrievals, remote_jobs, steps }: Why): string {
  const files = inputs.map((input): Branch => {
    const made = input.producing_cell_id ? `  made by ${input.producing_cell_id}` : ''
    return { label: `${input.filename}${made}${input.changed ? '  CHANGED since it was read' : ''}`, branches: [] }
  })
  const top: Branch[] = []
  for (const [index, { input_of }] of inputs.entries())
    (files[input_of ?? -1]?.branches ?? top).push(files[index] as Branch)
  const outside = [
    ...retrievals.map(
      ({ database, query, retrieved_at, response_sha256 }) =>
        `${database}: ${query}  retrieved ${formatTime(retrieved_at)}, SHA-256 ${response_sha256.slice(0, 12)}`,
    ),
    ...remote_jobs.map(({ service, host }) => `${service} on ${host}`),
  ]
  const title = `${filename}${producing_cell_id ? `  made by ${producing_cell_id}` : ''}${changed ? '  CHANGED since' : ''}`
  const tree = [inert(title), ...linesOf([...top, ...outside.map((label) => ({ label, branches: [] }))], '')]
  const code = steps.flatMap(({ cell_id, code, language }, index) => [
    ...(steps[index - 1]?.cell_id === cell_id && steps[index - 1]?.language === language
      ? []
      : ['', language === 'r' ? `${cell_id}, in R` : cell_id]),
    ...code.split('\n').map((line) => `  ${inert(line.replaceAll('\t', '    '))}`),
  ])
  return `${[...tree, ...code].join('\n')}\n`
}

function linesOf(branches: Branch[], margin: string): string[] {
  return branches.flatMap(({ label, branches: inner }, index) => {
    const isLast = index === branches.length - 1
    // A file that each of many steps added to would run off the screen.
    const deeper = margin.length < 80 ? margin + (isLast ? '    ' : '│   ') : margin
    return [`${margin}${isLast ? '└── ' : '├── '}${inert(label)}`, ...linesOf(inner, deeper)]
  })
}
