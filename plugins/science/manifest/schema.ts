// What a connector.yaml may hold. The descriptions are what an editor shows.

import { z } from '#sdk'

const name = z.string().regex(/^[a-z][a-z0-9_]{0,49}$/, 'expected a name in snake_case')
const sentence = z.string().trim().min(1).max(1000)
const expression = z.string().min(1).max(2000)
const template = z.string().max(20_000)
const pattern = z.string().min(1).max(500)
const upTo = <Value extends z.ZodType>(count: number, key: z.ZodString, value: Value) =>
  z.record(key, value).refine((table) => Object.keys(table).length <= count, `expected at most ${count}`)

const parameters = upTo(100, z.string().max(200), z.union([template, z.number(), z.boolean()]))
const condition = z.union([z.int().min(200).max(599), expression])

const Argument = z.strictObject({
  help: sentence.describe('What it is, for `help()` and for forms.'),
  type: z
    .enum(['string', 'integer', 'number', 'boolean', 'list'])
    .optional()
    .describe('Default: string. A list is of strings.'),
  choices: z.array(z.string().max(200)).min(1).max(500).optional().describe('The only values that it takes.'),
  pattern: pattern.optional().describe('What the whole text must match, in RE2 syntax.'),
  default: z
    .union([z.string(), z.number(), z.boolean(), z.array(z.string())])
    .optional()
    .describe('Its value when it is left out.'),
  optional: z.boolean().optional().describe('It may be left out, though it has no default.'),
})
export type Argument = z.output<typeof Argument>

const Request = z.strictObject({
  url: template.describe(
    'A path under `base`, or a whole address. A list that is put into it becomes several segments.',
  ),
  query: parameters.optional().describe('One whose template has no value is left out. A list is joined by commas.'),
  form: parameters.optional().describe('The body of a POST, as a form.'),
  json: z.json().optional().describe('The body of a POST, as JSON. Its texts are templates.'),
  text: template.optional().describe('A body of plain text. A list is put on lines.'),
  graphql: z.string().max(20_000).optional().describe('A query, which is posted with `variables`.'),
  variables: z.record(z.string(), z.json()).optional().describe('For `graphql`. Their texts are templates.'),
  headers: upTo(20, z.string().regex(/^(?!host$)[a-z-]+$/i), z.string().regex(/^[ -~]{1,500}$/))
    .optional()
    .describe('Sent as they are.'),
  format: z.enum(['json', 'xml', 'tsv', 'fasta', 'flat']).optional().describe('Of the answer. Default: json.'),
  columns: z.array(name).max(100).optional().describe('For a table that has no header.'),
  none: condition.optional().describe('A status or an expression that means "no records".'),
  unknown: condition.optional().describe('The same, for "no such id". The first argument is then stated as unmapped.'),
  refused: expression.optional().describe('Gives the reason, if the answer turns the request down.'),
  throttled: condition.optional().describe('The same as `none`, for "too fast". A web page meets no such condition.'),
})
export type Request = z.output<typeof Request>

const Step = Request.extend({
  value: expression.describe("Later templates have it under the step's name."),
  until: expression.optional().describe('The request is sent again until this holds, as for a job.'),
})

const Paging = z.strictObject({
  by: z
    .enum(['offset', 'page', 'token', 'link'])
    .describe('Templates get page.offset, page.index, page.number, page.token and page.size.'),
  size: z.int().min(1).max(10_000).describe('The most on one page.'),
  total: expression.optional().describe('The count of all hits.'),
  next: expression.optional().describe("The next page's token or address. For a link, the default is the Link header."),
  reach: z.int().positive().optional().describe('The upstream serves only so many.'),
})

const fields = upTo(100, z.string().regex(/^[A-Za-z_]\w{0,99}$/), expression)
const Mapping = z.strictObject({
  id: expression.describe("The record's id. These expressions begin at the row."),
  title: expression.optional().describe('Its title.'),
  asked: expression.optional().describe('In a batch, which of the given ids the row answers.'),
  aliases: expression.optional().describe('Other ids by which it may be fetched.'),
  former_ids: expression.optional().describe('Ids that were merged into it.'),
  obsolete: expression.optional().describe('True, or the ids that replace it.'),
  fields: fields.optional().describe("The canary reports one that none of the probe's records has."),
  optional: fields.optional().describe('Those that many records lack.'),
})

const Operation = z.strictObject({
  summary: sentence.optional().describe('A search and a fetch need none.'),
  keywords: sentence.optional().describe('Further words by which it is found.'),
  type: sentence.optional().describe("In place of the database's."),
  link: template.optional().describe("In place of the database's."),
  input: upTo(30, name, z.union([sentence, Argument]))
    .optional()
    .describe("Each argument, or just the help of a required text. A search's are its filters."),
  steps: upTo(5, name, Step).optional().describe('Requests to make first, in order.'),
  request: Request.describe('The request whose answer has the records.'),
  paging: Paging.optional().describe('How further pages are asked for.'),
  batch: z
    .int()
    .min(1)
    .max(100_000)
    .optional()
    .describe('How many items of the first argument, or how many ids of a fetch, go in one request.'),
  rows: expression
    .optional()
    .describe('Where the records are. An answer that lacks it is upstream_drift. Default: the whole answer.'),
  record: Mapping.optional().describe('With none, the rows are ids, which are then fetched.'),
  unmapped: expression.optional().describe('The given ids that the upstream does not know.'),
  warn: expression.optional().describe('Gives a warning for the caller.'),
  build: template.optional().describe('The genome assembly of any coordinates.'),
  probe: z
    .strictObject({
      input: z
        .record(z.string(), z.json())
        .optional()
        .describe('Arguments with a known answer. They are the example, too.'),
      finds: z.string().min(1).max(500).describe('An id among the first records, or "*" for any. A fetch asks for it.'),
    })
    .describe('What the canary and the offline check ask.'),
})
export type Operation = z.output<typeof Operation>

const Download = z.strictObject({
  url: template.describe("It has the id. If it is just one expression, that is read from the fetched record's fields."),
  begins: pattern.describe('What the file must begin with, so that an error page is never saved.'),
  extension: z
    .string()
    .regex(/^[a-z0-9.]{1,20}$/)
    .optional()
    .describe("Default: the format's name."),
})

export const Manifest = z.strictObject({
  id: z
    .string()
    .regex(/^[a-z][a-z0-9_-]{0,49}$/, 'expected a name in lower case, such as my-db')
    .describe('Its name under `host.science`.'),
  source: sentence.describe("The provider's name."),
  summary: sentence.describe('What it holds, and the syntax of a query.'),
  domain: name.describe('Its field, by which `list_databases` filters.'),
  type: sentence.describe('What one record is.'),
  licence: sentence.describe("The data's."),
  cite: sentence.describe('How to cite it. Results and crates carry this.'),
  version: z.int().positive().optional().describe('Raise it when the same response would give other records.'),
  base: z
    .url({ protocol: /^https$/ })
    .max(500)
    .describe('The address under which requests go.'),
  origins: z
    .array(z.string().regex(/^https:\/\/([a-z0-9-]+\.)+[a-z][a-z0-9-]*(:\d+)?$/, 'expected the form https://host'))
    .max(10)
    .optional()
    .describe('Beside that of `base`.'),
  rate: z.number().positive().max(100).optional().describe('Requests per second. Default: 2.'),
  key: z
    .strictObject({
      variable: z
        .string()
        .regex(/^[A-Z][A-Z0-9_]{0,99}$/)
        .describe('The environment variable that holds the key.'),
      parameter: z.string().max(100).optional().describe('The parameter that takes it.'),
      header: z
        .string()
        .regex(/^[\w-]{1,100}$/)
        .optional()
        .describe('Or the header.'),
      rate: z.number().positive().max(100).optional().describe('The rate with a key.'),
    })
    .refine(({ parameter, header }) => !parameter !== !header, 'expected either a parameter or a header')
    .optional()
    .describe('An API key, which no expression sees.'),
  contact: z.string().max(100).optional().describe("The parameter that takes the operator's e-mail address."),
  refused: expression.optional().describe("Gives the upstream's reason, if an answer is a failure."),
  release: expression.optional().describe('Gives the release of the data, from any answer.'),
  link: template.describe("A record's page. It has the id and the fields."),
  ids: z
    .strictObject({
      pattern: pattern.describe('Its first group, if it has one, is the id.'),
      case: z.enum(['upper', 'lower']).optional().describe('The letter case into which ids are put.'),
    })
    .optional()
    .describe('What a fetch takes.'),
  downloads: upTo(10, name, Download).optional().describe('By format.'),
  operations: upTo(50, name, Operation).describe(
    'By name. `search` gets `query`. `fetch` gets `id`, or with a batch `ids`.',
  ),
})
export type Manifest = z.output<typeof Manifest>

export const Bundled = Manifest.extend({
  flag: name.optional(),
  /** The connector whose origins, rate, key and errors it shares. */
  like: name.optional(),
})
export type Bundled = z.output<typeof Bundled>

/** Further operations for one of labhost's own connectors that is written in TypeScript. */
export const Extension = Manifest.pick({ id: true, base: true, operations: true })

export function originsOf({ base, origins = [] }: Pick<Manifest, 'base' | 'origins'>): string[] {
  return [...new Set([new URL(base).origin, ...origins])]
}
