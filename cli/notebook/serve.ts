import { resolve } from 'node:path'
import type { Command } from 'commander'
import { errnoOf } from '#lib/errno'
import { messageOf } from '#sdk/errors'
import type { Message } from '../../plugins/kernel/jupyter/wire.ts'
import { closeAfterGuests, openHost, refuseUrl } from '../connect.ts'
import type { Lasting } from '../lasting-process.ts'
import { tell } from '../print.ts'
import { type TargetOptions, targetIn } from '../target.ts'
import { Prompts } from './prompts.ts'
import { Runs } from './runs.ts'
import { NotebookSession } from './session.ts'
import { replyTo, Shell } from './shell.ts'
import { KernelSockets, type RequestChannel } from './sockets.ts'

export interface KernelOptions extends TargetOptions {
  connectionFile: string
  language: 'python' | 'r'
}

/** Is a Jupyter kernel, until its front end shuts it down or goes. */
export async function serveNotebook(options: KernelOptions, command: Command, lasting: Lasting): Promise<void> {
  const sockets = new KernelSockets(options.connectionFile)
  const prompts = new Prompts(sockets)
  const runs = new Runs(sockets, prompts)
  const host = (async () => {
    refuseUrl(command)
    // Its key signs the answers to approvals.
    return openHost(command, { surface: 'jupyter', privateFiles: [resolve(options.connectionFile)] })
  })()
  const session = host.then(async (opened) => {
    await opened.preflight()
    return new NotebookSession(opened, targetIn(options), (message) => runs.receive(message))
  })
  session.catch((error) => tell(messageOf(error), 'error'))
  const shell = new Shell({ language: options.language, sockets, runs, session })

  let shutDown!: () => void
  const asked = new Promise<void>((resolve) => {
    shutDown = resolve
  })

  async function control(channel: RequestChannel, request: Message): Promise<void> {
    const { type, content, header: parent } = request
    const answer = (reply: object): string => sockets.answer(channel, request, replyTo(request), reply)
    sockets.publish({ type: 'status', content: { execution_state: 'busy' }, parent })
    if (type === 'kernel_info_request') answer(await shell.kernelInfo())
    if (type === 'interrupt_request') await runs.interrupt().finally(() => answer({ status: 'ok' }))
    if (type === 'shutdown_request') {
      await session.then((each) => (content.restart ? each.restartIfKept() : each.release())).catch(() => {})
      answer({ status: 'ok', restart: content.restart === true })
      shutDown()
    }
    sockets.publish({ type: 'status', content: { execution_state: 'idle' }, parent })
  }

  try {
    await sockets.listen((channel, message) => {
      if (channel === 'stdin') prompts.receive(message)
      else if (channel === 'control' || message.type === 'shutdown_request') void control(channel, message)
      else shell.receive(message)
    })
    await Promise.race([asked, lasting.stopped, untilJupyterGoes()])
  } finally {
    await sockets.close()
    await session.then((each) => each.leave()).catch(() => {})
    await host.then((opened) => closeAfterGuests(opened, lasting.letClientGo)).catch(() => {})
  }
}

/** One that is killed tells none of its kernels. */
function untilJupyterGoes(): Promise<void> {
  const pid = Number(process.env.JPY_PARENT_PID)
  return new Promise((resolve) => {
    if (!(pid > 1)) return
    setInterval(() => {
      try {
        process.kill(pid, 0)
      } catch (error) {
        if (errnoOf(error) === 'ESRCH') resolve()
      }
    }, 1000).unref()
  })
}
