import type { Command } from 'commander'
import type { Host } from '../../app/host.ts'
import { toPort } from '../arguments.ts'
import { withHost } from '../connect.ts'
import { onStopRequest } from '../exit.ts'
import { tell } from '../print.ts'
import { signInLink } from './console.ts'

export function serve(program: Command): void {
  program
    .command('serve')
    .description('serve the HTTP API, MCP and the console on 127.0.0.1')
    .option('--port <number>', 'default 8642; 0 picks a free one', toPort)
    .action((_, command: Command) => withHost(command, untilStopped, { serving: true }))
}

async function untilStopped(host: Host): Promise<void> {
  const stopped = new Promise<void>(onStopRequest)
  const { url } = await host.listen()
  process.stdout.write(`labhost is serving at ${url}\n`)
  // Anything but a terminal may be a log, which an agent may read.
  if (process.stderr.isTTY)
    tell(`Sign in to the console with this link, which works once: ${await signInLink(url, host)}`)
  else if (host.settings.team) tell('The console is at that address. Sign in with an operator token.')
  else tell(`The console is at that address. Sign in with "labhost console --url ${url}".`)
  tell(`Get a token with "labhost token${host.settings.team ? ' create --user NAME' : ''}". Stop with Ctrl-C.`)
  await stopped
  await host.drain()
}
