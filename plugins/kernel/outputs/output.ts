import { z } from '#sdk'

const MimeBundle = z.record(z.string(), z.unknown())

/** An nbformat output, as a notebook would store it. */
export const Output = z.discriminatedUnion('output_type', [
  z.object({ output_type: z.literal('stream'), name: z.enum(['stdout', 'stderr']), text: z.string() }),
  z.object({ output_type: z.literal('display_data'), data: MimeBundle, metadata: MimeBundle }),
  z.object({
    output_type: z.literal('execute_result'),
    execution_count: z.number().nullable(),
    data: MimeBundle,
    metadata: MimeBundle,
  }),
  z.object({ output_type: z.literal('error'), ename: z.string(), evalue: z.string(), traceback: z.array(z.string()) }),
])
export type Output = z.output<typeof Output>

/** A part of an output that is too large for one message. */
export const Piece = z.object({ key: z.string(), mime: z.string(), text: z.string() })
