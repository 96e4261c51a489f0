import { type Call, HostError } from '#sdk'

/** Refuses a child agent that has no method of its own for writing files. */
export function requireWriter({ frame }: Call): void {
  if (!frame.can('write_file') && !frame.can('bash'))
    throw new HostError('denied', 'This child agent may not write files. Its parent can give it "write_file".')
}
