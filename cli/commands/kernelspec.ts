import { type Command, Option } from 'commander'
import type { GlobalOptions } from '../connect.ts'
import { inLastingProcess } from '../lasting-process.ts'
import type { KernelOptions } from '../notebook/serve.ts'
import { type TargetOptions, withTargetOptions } from '../target.ts'

export function kernelspec(program: Command): void {
  withTargetOptions(
    program.command('kernelspec').description('use labhost in JupyterLab and VS Code').command('install'),
  )
    .description('add the Jupyter kernels "labhost" and "labhost-r", which keep the global options given here')
    .option('--prefix <folder>', "install into this environment's share/jupyter; default: for this user")
    .action(async (options: { prefix?: string } & TargetOptions, command: Command) => {
      const { installKernelspecs } = await import('../notebook/install.ts')
      for (const folder of installKernelspecs(options, command.optsWithGlobals<GlobalOptions>()))
        process.stdout.write(`${folder}\n`)
    })
}

export function kernel(program: Command): void {
  withTargetOptions(program.command('kernel', { hidden: true }))
    .description('be a Jupyter kernel; a kernelspec starts this')
    .requiredOption('-f, --connection-file <file>', 'where Jupyter expects it')
    .addOption(new Option('--language <name>').choices(['python', 'r']).default('python'))
    // Front ends add options that are meant for ipykernel.
    .allowUnknownOption()
    .allowExcessArguments()
    .action((options: KernelOptions, command: Command) => {
      keepStreamsBlocking()
      return inLastingProcess(async (lasting) =>
        (await import('../notebook/serve.ts')).serveNotebook(options, command, lasting),
      )
    })
}

/** They are the front end's own. Node makes a pipe non-blocking for all who share it, and Python then loses output. */
function keepStreamsBlocking(): void {
  for (const stream of [process.stdout, process.stderr])
    (stream as { _handle?: { setBlocking?(is: boolean): void } })._handle?.setBlocking?.(true)
}
