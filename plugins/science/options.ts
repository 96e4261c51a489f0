import { z } from '#sdk'

export const Options = z.strictObject({
  /** Sends `https://HOST/PATH` to `MIRROR/HOST/PATH`, keys included. */
  mirror: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).optional(),
  /**
   * API keys by name: `ncbi`, `openalex` or `openfda`. Each may be `secret://NAME`. `NCBI_API_KEY` and the like
   * override them.
   */
  keys: z.record(z.string(), z.string()).default({}),
  /** Given to upstreams that ask whom to contact before they block an address. */
  contactEmail: z.email().optional(),
  /** Replaces connectors' own rates, by connector id or for all as `*`: for a mirror, or an agreement with the provider. */
  requestsPerSecond: z.record(z.string(), z.number().positive()).default({}),
  /** Retries after throttling, a server error or a broken connection. The last failure is then raised. */
  retries: z.int().min(0).max(10).default(2),
  /** The wait before the first retry. It doubles each time. */
  retryDelaySeconds: z.number().min(0).max(60).default(0.5),
  /** How long a repeated question gets the earlier answer. 0 turns the cache off. */
  cacheSeconds: z.number().min(0).default(60),
  /** The cache, with its raw responses. The least used results go. */
  cacheBytes: z.int().positive().default(8_000_000),
  /** A download. */
  downloadBytes: z.int().positive().default(2_000_000_000),
})

export type Options = z.output<typeof Options>
