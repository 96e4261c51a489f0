import type { Output } from 'labhost/plugins/kernel/contract'

const scannedChars = 4000

/** The end of what a cell printed or raised, which is all that is known of a subprocess or a C library that failed. */
export function lastLines(outputs: readonly Output[]): string[] {
  return outputs.slice(-10).flatMap((output) => {
    if (output.output_type === 'stream') return output.text.slice(-scannedChars).split('\n')
    return output.output_type === 'error' ? `${output.ename}: ${output.evalue.slice(0, scannedChars)}` : []
  })
}
