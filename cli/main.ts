#!/usr/bin/env node
import { inspect } from 'node:util'
import { CommanderError } from 'commander'
import { ConfigError, messageOf } from '#sdk/errors'
import { exitStatus, UsageError } from './exit.ts'
import { collectSooner, releaseMemoryWhenIdle } from './memory.ts'
import { tell, tellAs } from './print.ts'
import { createProgram } from './program.ts'

// The config may be what fails, so the variable counts before that is read.
tellAs({ format: process.env.LABHOST_LOG_FORMAT?.trim().toLowerCase() === 'json' ? 'json' : 'text' })
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') tell(`Cannot write the result: ${error.message}`, 'error')
  process.exit(error.code === 'EPIPE' ? process.exitCode : exitStatus.failed)
})
// One plugin's forgotten promise must not take every session down.
process.on('unhandledRejection', (reason) => tell(`A background task failed: ${messageOf(reason)}`, 'error'))
process.on('uncaughtException', (error) => {
  tell(`Stopped by an unexpected error: ${inspect(error)}`, 'error')
  process.exit(exitStatus.failed)
})
// Node would print these in a format of its own.
if (process.listenerCount('warning') > 0)
  process.removeAllListeners('warning').on('warning', ({ name, message }) => tell(`${name}: ${message}`, 'warn'))
collectSooner()
releaseMemoryWhenIdle()

try {
  await createProgram().parseAsync()
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : exitStatus.usage
  } else {
    tell(messageOf(error), 'error')
    process.exitCode =
      error instanceof UsageError || error instanceof ConfigError ? exitStatus.usage : exitStatus.failed
  }
}

// A timer that a plugin left behind would otherwise keep the command from ending.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))))
process.exit()
