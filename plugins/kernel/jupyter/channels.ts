import type { Frames } from './wire.ts'

export type Channel = 'shell' | 'iopub' | 'stdin' | 'control' | 'hb'
export type SendingChannel = Exclude<Channel, 'iopub'>

/** A kernel's five channels, however their frames travel. */
export interface Channels {
  /** Signs the kernel's messages. */
  readonly key: string
  /** Called once, when the process has started. */
  connect(onFrames: (channel: Channel, frames: Buffer[]) => void, onBroken: (error: unknown) => void): OpenChannels
}

export interface OpenChannels {
  send(channel: SendingChannel, frames: Frames): void
  close(): void
}
