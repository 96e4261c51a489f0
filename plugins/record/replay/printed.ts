import { clip } from '#lib/wording'
import { z } from '#sdk'

const text = z.union([z.string(), z.array(z.string())])
const Printed = z.union([
  z.object({ name: z.literal('stdout'), text }).transform((output) => output.text),
  z
    .object({ output_type: z.literal('execute_result'), data: z.object({ 'text/plain': text }) })
    .transform(({ data }) => [data['text/plain'], '\n']),
])

/** What a cell printed, and the value that it ended on. Warnings and progress bars go to stderr, and are left out. */
export function printedIn(outputs: readonly unknown[]): string {
  return outputs.flatMap((output) => [Printed.safeParse(output).data ?? []].flat(2)).join('')
}

/** Null if they agree, apart from the addresses of objects. */
export function firstDifferingLine(recorded: string, replayed: string): string | null {
  const linesOf = (all: string): string[] => all.replace(/ at 0x[0-9a-f]+/g, '').split('\n')
  const [before, after] = [linesOf(recorded), linesOf(replayed)]
  const index = (before.length > after.length ? before : after).findIndex((_, at) => before[at] !== after[at])
  const shown = (line?: string): string => (line ? JSON.stringify(clip(line, 200)) : 'nothing')
  return index < 0 ? null : `Line ${index + 1} was ${shown(before[index])}, and is ${shown(after[index])}.`
}
