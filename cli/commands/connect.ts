import { Argument, type Command } from 'commander'
import { type ClientName, clientNames } from '../clients/clients.ts'
import { type TargetOptions, withTargetOptions } from '../target.ts'

export function connect(program: Command): void {
  withTargetOptions(program.command('connect'))
    .description("add labhost to an MCP client's settings, with this workspace and the global options given here")
    .addArgument(new Argument('<client>').choices(clientNames))
    .action(async (client: ClientName, options: TargetOptions, command: Command) => {
      const { connectClient } = await import('../clients/connect.ts')
      await connectClient(client, options, command)
    })
}
