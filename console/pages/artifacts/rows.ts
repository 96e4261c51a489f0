import { dsvFormat } from 'd3-dsv'

export const delimiters: Record<string, string> = { 'text/csv': ',', 'text/tab-separated-values': '\t' }

/** Every row of a table, as it is. Undefined if a quote opens a field and does not end it, since rows would then merge. */
export function parseRows(text: string, delimiter: string): string[][] | undefined {
  const opening = `(?<=^|[${delimiter}\\r\\n])"`
  const unquoted = text.replace(new RegExp(`${opening}[^"]*(?:""[^"]*)*"(?=$|[${delimiter}\\r\\n])`, 'g'), '')
  return new RegExp(opening).test(unquoted) ? undefined : dsvFormat(delimiter).parseRows(text)
}
