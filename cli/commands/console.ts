import { spawn } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import type { Connection } from '#sdk'
import type { Host } from '../../app/host.ts'
import { toPort } from '../arguments.ts'
import { remoteUrl, withConnection, withHost } from '../connect.ts'
import { onStopRequest } from '../exit.ts'
import { tell } from '../print.ts'

interface Options {
  port?: number
  open: boolean
}

export function webConsole(program: Command): void {
  program
    .command('console')
    .description('open the web console on this data folder; with --url, print a sign-in link to that host')
    .option('--port <number>', 'default: any free one', toPort)
    .option('--no-open', 'print the link, and start no browser')
    .action(async (options: Options, command: Command) => {
      const url = remoteUrl(command)
      if (url) await withConnection(command, (connection) => printLink(url, connection), 'operator')
      else await withHost(command, (host) => untilStopped(host, options), { attended: true })
    })
}

/** The code is in the fragment, which a browser sends to no server and no proxy. */
export async function signInLink(url: string, connection: Connection): Promise<string> {
  return new URL(`/#code=${(await connection.createSignInCode()).code}`, url).href
}

async function printLink(url: string, connection: Connection): Promise<void> {
  process.stdout.write(`${await signInLink(url, connection)}\n`)
  tell('That link signs one browser in as the operator. Never give it to an agent.')
}

async function untilStopped(host: Host, { port = 0, open }: Options): Promise<void> {
  const stopped = new Promise<void>(onStopRequest)
  const { url } = await host.listen(port)
  await printLink(url, host)
  if (open && process.stdout.isTTY) await openBrowser(await signInLink(url, host), host)
  tell('Stop with Ctrl-C.')
  await stopped
}

async function openBrowser(link: string, { settings }: Host): Promise<void> {
  const { trustedProgram } = await import('#sdk/programs')
  const isMac = process.platform === 'darwin'
  const hasScreen = isMac || settings.env.DISPLAY || settings.env.WAYLAND_DISPLAY
  const opener = hasScreen && trustedProgram(isMac ? 'open' : 'xdg-open', settings)
  if (!opener) return
  // Every user of the machine can read a program's arguments, so the link goes by a private file.
  const page = join(settings.dataDir, 'open-console.html')
  writeFileSync(page, `<!doctype html><meta http-equiv="refresh" content="0; url=${link}">`, { mode: 0o600 })
  spawn(opener, [page], { detached: true, stdio: 'ignore' })
    .on('error', ({ message }) => tell(`Cannot start a browser (${message}). Open the link yourself.`))
    .unref()
}
