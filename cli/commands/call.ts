import { text } from 'node:stream/consumers'
import type { Command } from 'commander'
import { parseJson } from '#lib/json'
import { inert } from '#lib/wording'
import type { Notice } from '#sdk/call'
import { HostError, messageOf, toFailure } from '#sdk/errors'
import { withSession } from '../connect.ts'
import { exitStatus, stopSignal } from '../exit.ts'
import { printJson, tell } from '../print.ts'

export function call(program: Command): void {
  program
    .command('call')
    .description('call one method, and print {result} or {error}')
    .argument('<method>', 'a name from "labhost methods"')
    .argument('[json]', 'the arguments, as a JSON object; - reads them from stdin', '{}')
    .option('--session <id>', 'the id or name of a session to resume; default: a new one')
    .action(async (method: string, json: string, { session }: { session?: string }, command: Command) => {
      let input: object
      try {
        input = parseJson(json === '-' ? await text(process.stdin) : json) as object
      } catch (error) {
        const message = `The arguments are not valid JSON: ${messageOf(error)}. Quote them, as in '{"query": "EGFR"}'.`
        return fail(new HostError('invalid_input', message), exitStatus.usage)
      }
      const signal = stopSignal(new HostError('failed', `${method} was cancelled by its caller.`))
      try {
        const options = { signal, onNotice: ({ message }: Notice) => tell(inert(message)) }
        printJson({ result: await withSession(command, session, ({ call }) => call(method, input, options)) })
      } catch (error) {
        if (!(error instanceof HostError)) throw error
        fail(error, exitStatus.failed)
      }
    })
}

function fail(error: unknown, status: number): void {
  printJson({ error: toFailure(error, 'internal') })
  process.exitCode = status
}
