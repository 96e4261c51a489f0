import type { z } from '#sdk'

/**
 * A place in a JSON or XML body. Its paths are those of the manifest: `results[].genes[].name`,
 * `*.id` for every value of an object, `feed.entry[].link[].@href`. With no path, a method reads the place itself.
 * Reading never throws: what is absent, null or `""` is undefined, or left out of a list.
 */
export interface Doc {
  /** The parsed JSON, or an XML node. */
  readonly value: unknown
  all(path: string): Doc[]
  /** The first match. If there is none, everything read from it is absent. */
  at(path: string): Doc
  has(path?: string): boolean
  /** An XML element's text includes that of the markup inside it, as in `10^6`. */
  text(path?: string): string | undefined
  texts(path: string): string[]
  /** A number, also one that was sent as a string. An integer past 2^53 is a bigint, which keeps its digits. */
  number(path?: string): number | undefined
  boolean(path?: string): boolean | undefined
}

export interface Reply {
  status: number
  headers: { get(name: string): string | null }
  body: Doc
  /** The body, decoded. */
  text: string
}

/** One kind of request, and what the connector relies on in its answer. */
export interface Endpoint {
  /** It may hold `{placeholders}` in its path, and fixed parameters. */
  url: string
  /** Default: `json`. */
  format?: 'json' | 'xml' | 'text'
  /** Without one of these paths there are no records. An answer that lacks one is `upstream_drift`. */
  required: string[]
  /** Paths that are read, and whose loss only makes the records poorer. */
  expected?: string[]
  headers?: Record<string, string>
  /** The upstream also takes the parameters as a form, so a long request is sent that way. */
  acceptsForm?: boolean
  /** Recognises an upstream's unusual way to say "no matches", such as a 404. The body then reads as empty. */
  meansNone?(reply: Reply): boolean
  /** The upstream's reason for turning this very request down, so that it is not tried again. */
  rejection?(reply: Reply): string | undefined
  /** Recognises an unusual way to say "too many requests". */
  meansThrottled?(reply: Reply): boolean
  /** Recognises a passing fault in an answer that looks fine, and describes it. The request is tried again. */
  glitch?(reply: Reply): string | undefined
}

type Parameters = Record<string, string | number | boolean | undefined>

/** The kit encodes all of these. With `json`, `form` or `text`, the request is a POST. */
export interface RequestParts {
  /** In place of the endpoint's own, as for a link to the next page. It must be within the origins. */
  url?: string
  path?: Record<string, string>
  query?: Parameters
  form?: Parameters
  json?: unknown
  text?: string
}

/** A record as a connector reads it. */
export interface Row {
  /** The database's own short identifier. A row without one is dropped, and counted. */
  id: string | undefined
  title: string | undefined
  /** Default: the connector's `link` of its id. */
  url?: string
  /** Empty values are left out for you. */
  attributes: Record<string, unknown>
  /** Other current ids by which it may be fetched, such as its DOI. */
  aliases?: (string | undefined)[]
  /** Ids of entries that were merged into it. */
  formerIds?: string[]
  /** Its id with its version, spelled as the connector's `versionedId` would. */
  versionedId?: string
  obsolete?: { reason?: string; replacedBy?: string[] }
}

/** How much depends on a field: any record, the canary's word, or only the offline check's. */
export type Need = 'required' | 'expected' | 'optional'

export interface Tools<Names extends string = string> {
  /** Asks one of the manifest's endpoints. It returns only an answer that has the required paths. */
  request(endpoint: Names, parts?: RequestParts): Promise<Reply>
  /** Tells the caller something that they need in order to trust the result. */
  warn(message: string): void
  /** Names the genome assembly of the answer's coordinates. */
  stateBuild(build: string): void
  /** Waits before another look at a job. The wait grows with the count of looks so far. */
  pause(looks: number): Promise<void>
  /** Given to a probe. A manifest's mapping tells it of each field that it read. */
  onField?(endpoint: string, path: string, need: Need, isFilled: boolean): void
}

export interface SearchRequest<Names extends string = string, Filters = Record<string, unknown>> extends Tools<Names> {
  query: string
  filters: Filters
  /** How many hits to ask for. If more come, the kit keeps the rest for the next page. */
  size: number
  /** How many hits come before this page. */
  offset: number
  /** The `next` of the page before, if that was a token. */
  token: string | undefined
}

export interface FetchRequest<Names extends string = string> extends Tools<Names> {
  /** As `parseId` gave them, each once. */
  ids: string[]
}

export interface DownloadRequest<Names extends string = string> extends Pick<Tools<Names>, 'request'> {
  id: string
}

/** Rows, or only their ids, which the kit then passes to `fetch`. */
export type SearchPage = ({ rows: Row[] } | { ids: (string | undefined)[] }) & { total?: number; next?: string }

export type Paging = { by: 'offset' | 'token'; size: number; reach?: number } | { by: 'none' }

export interface OperationRequest<Names extends string = string>
  extends Omit<SearchRequest<Names>, 'query' | 'filters'> {
  input: Record<string, unknown>
}

/** A question that a database answers, beside its search and its fetch. */
export interface Operation<Names extends string = string> {
  summary: string
  /** Further words by which `search_capabilities` finds it. */
  keywords?: string
  /** What one record is. Default: the connector's. */
  type?: string
  /** In the order of the positional arguments. */
  input: z.ZodRawShape
  /** Default: one answer holds all. */
  paging?: Paging
  /** An input whose first records must include `id`, or any if that is `*`. It is the example, too. */
  probe: { input: Record<string, unknown>; id: string }
  /** `unmapped` are the ids in the input that the upstream does not know. */
  run(request: OperationRequest<Names>): Promise<SearchPage & { unmapped?: string[] }>
}

export interface Download<Names extends string = string> {
  /** With `{id}` in its path. */
  url: string
  /** In place of `url`, where only the record gives it. */
  address?(request: FetchRequest<Names>): Promise<string>
  /** Further parameters, where they depend on the record. */
  query?(request: DownloadRequest<Names>): Promise<Parameters>
  /** Default: the format's name. */
  extension?: string
  /** How every such file begins, so that an error page is never saved as one. */
  begins: Pick<RegExp, 'test'>
  /** How every complete file ends, where the format marks its end. */
  ends?: RegExp
  /** What a failure says when there is no such record, where that is not a 404. */
  notFound?: RegExp
  /** What the start of a file says that it holds. The caller is warned if that is not what was asked for. */
  identify?(head: string, askedId: string): Partial<Pick<Row, 'id' | 'versionedId' | 'obsolete'>>
  /** For FASTA, which does not mark its end: the count of residues. It is asked only if the server gave no length. */
  sequenceLength?(request: DownloadRequest<Names> & { query: Parameters }): Promise<number | undefined>
}

export interface Connector<Names extends string = string, Filters extends z.ZodRawShape = z.ZodRawShape> {
  /** What callers pass as `database`: lower case, with digits, dashes and underscores. */
  id: string
  /** The provider's name, for people. */
  source: string
  /** What it holds and how to query it, in a sentence or two. */
  summary: string
  domain: string
  /** What one record is, such as `protein`. */
  type: string
  /** The terms of the data, and how to cite the database. A crate carries both. */
  licence?: string
  cite?: string
  /** The connector is absent until this flag is on. */
  flag?: string
  /** Raise it when the same response would give different records. Default: 1. */
  version?: number

  /** The only places that requests may go, as `https://host`. */
  origins: string[]
  /** Connectors that call the same host share one rate limit. */
  rate: { perSecond: number; throttleStatuses?: number[] }
  /** An optional API key, from `options.science.keys[name]` or the variable, sent as a parameter or header. */
  key?: { name: string; variable: string; perSecond?: number } & ({ parameter: string } | { header: string })
  /** The parameter in which the upstream wants the operator's e-mail address. */
  contactParameter?: string

  /** Every filter is optional to callers. */
  filters?: Filters
  /** `offset`: pages run up to `total`. `token`: they run while there is a `next`. `none`: one page holds all. */
  paging?: Paging
  /** The most ids that one request may carry. The kit halves it if an answer is too large or too slow. */
  batchSize?: number
  endpoints: Record<Names, Endpoint>
  downloads?: Record<string, Download<NoInfer<Names>>>
  /** A query whose first hits must include `id`, and an id that `fetchRetired` must know. */
  probe?: { query?: string; filters?: Record<string, unknown>; id: string; fetchId?: string; retiredId?: string }
  operations?: Record<string, Operation<NoInfer<Names>>>
  /** Further words by which `search_capabilities` finds its search and its fetch. */
  keywords?: { search?: string; fetch?: string }

  /** A record's page, for people. */
  link(id: string): string
  /** The id that `text` stands for, if it is one. A pasted URL arrives as `host/path`, without `www.`. */
  parseId?(text: string): string | undefined
  /** If `text` names a version that `parseId` drops: the id with that version. Any other is then warned of. */
  versionedId?(text: string): string | undefined
  /** The upstream's own reason for a failure. It is asked of every answer, since some fail with status 200. */
  refusal?(body: Doc): string | undefined
  /** The release of the data, if an answer gives it. */
  release?(reply: Reply): string | undefined
  search?(request: SearchRequest<NoInfer<Names>, Partial<z.output<z.ZodObject<Filters>>>>): Promise<SearchPage>
  /** The rows that exist, in any order. */
  fetch?(request: FetchRequest<NoInfer<Names>>): Promise<Row[]>
  /** Looks among obsolete and merged entries for the ids that `fetch` did not find. */
  fetchRetired?(request: FetchRequest<NoInfer<Names>>): Promise<Row[]>
}
