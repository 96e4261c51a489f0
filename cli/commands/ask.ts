import { readFileSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import type { Command } from 'commander'
import { inert } from '#lib/wording'
import { hasCode } from '#sdk/error-codes'
import { messageOf } from '#sdk/errors'
import type { Report } from '../../plugins/delegation/methods.ts'
import { toCount } from '../arguments.ts'
import { withSession } from '../connect.ts'
import { exitStatus, UsageError } from '../exit.ts'
import { printJson, tell } from '../print.ts'

interface AskOptions {
  schema?: string
  maxSteps?: number
  model?: string
  json?: boolean
}

export function ask(program: Command): void {
  program
    .command('ask')
    .description('have the configured model carry out a task in a new session, and print what it submits')
    .argument('<task>', 'what to do, in words; - reads it from stdin')
    .option('--schema <file>', 'a JSON Schema that the output must meet')
    .option('--max-steps <count>', 'the most turns that the model gets', toCount)
    .option('--model <id>', 'another model of the configured server')
    .option('--json', 'print {session, status, stop_reason, output, …}')
    .action(async (task: string, options: AskOptions, command: Command) => {
      const { runAgent } = await import('../run/run-agent.ts')
      const input = {
        request: task === '-' ? await text(process.stdin) : task,
        output_schema: options.schema === undefined ? undefined : readSchema(options.schema),
        max_steps: options.maxSteps,
        model: options.model,
      }
      const report = await withSession(command, undefined, (session) => runAgent(session, input)).catch(blameUsage)
      tellVerdict(report)
      if (options.json) printJson(report)
      else if (report.status === 'done') printJson(report.output)
      if (report.status !== 'done') process.exitCode = exitStatus.failed
    })
}

function readSchema(file: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)))
  } catch (error) {
    throw new UsageError(`Cannot read ${file} as JSON in UTF-8: ${inert(messageOf(error))}`)
  }
}

/** Once an agent has begun, its failures are in its report, so these mean a wrong request or config. */
function blameUsage(error: unknown): never {
  if (hasCode(error, 'unknown_method'))
    throw new UsageError('This host has no agents. Add the plugins "llm", "completion" and "delegation" to its config.')
  throw hasCode(error, 'invalid_input', 'too_large', 'unavailable') ? new UsageError(error.message) : error
}

function tellVerdict({ status, stop_reason, detail, output, completion_bullets, verified }: Report): void {
  const reason = inert(detail ?? '')
  if (status === 'done') tell(verified ? 'The submission is verified.' : `The submission is NOT verified: ${reason}`)
  else tell(`The task is not done (${stop_reason}). ${reason}`)
  for (const bullet of completion_bullets) process.stderr.write(`- ${inert(bullet)}\n`)
  if (status !== 'done' && output !== null) process.stderr.write(`${inert(JSON.stringify(output))}\n`)
}
