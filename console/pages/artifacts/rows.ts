import { dsvFormat } from 'd3-dsv'

export const delimiters: Record<string, string> = { 'text/csv': ',', 'text/tab-separated-values': '\t' }

/** Every row of a table, as it is. Undefined if a quote opens a field and does not end it, since rows would then merge. */
export function parseRows(text: string, delimiter: string): string[][] | undefined {
  const opening = `(?<=^|[${delimiter}\\r\\n])"`
  const unquoted = text.replace(new RegExp(`${opening}[^"]*(?:""[^"]*)*"(?=$|[${delimiter}\\r\\n])`, 'g'), '')
  return new RegExp(opening).test(unquoted) ? undefined : dsvFormat(delimiter).parseRows(text)
}

/** In much of the world, a spreadsheet saves "CSV" with semicolons. That is taken only where the header leaves no doubt. */
export function parseTable(text: string, usual: string): string[][] | undefined {
  const rows = parseRows(text, usual)
  if (rows?.[0]?.length !== 1 && rows !== undefined) return rows
  const isEven = (other?: string[][]): boolean =>
    (other?.[0]?.length ?? 0) > 1 &&
    other?.every((row) => row.length === other[0]?.length || row.join() === '') === true
  return [';', '\t'].map((delimiter) => parseRows(text, delimiter)).find(isEven) ?? rows
}
