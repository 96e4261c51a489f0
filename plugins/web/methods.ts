import { hostOf, toDomain } from '#lib/addresses'
import { defineMethod, z } from '#sdk'

const url = z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).max(8192)

const Provenance = z.object({
  url: z.string().describe('The final URL, after redirects.'),
  requested_url: z.string(),
  status: z.int(),
  content_type: z.string().nullable(),
  sha256: z.string().describe('Of the whole body, as received.'),
  bytes: z.int(),
  retrieved_at: z.int().describe('Epoch milliseconds.'),
})
export type Provenance = z.output<typeof Provenance>

const warnings = z.array(z.string()).describe('What could not be checked.')

export function domainOf(input: { url: string }): string {
  return hostOf(input.url)
}

const reachesOut = { effect: 'network', default: 'allow', group: 'web', untrusted: true, target: domainOf } as const

export const methods = {
  fetch: defineMethod({
    name: 'web_fetch',
    summary: 'Read a web page as Markdown, or any other text at a URL.',
    description:
      'HTML comes as Markdown, and no script runs. Any status but 200 and 203 is an error, and so is a body that ' +
      'is empty or cut short. An error page with status 200 is read like any other.',
    example: 'host.web_fetch("https://example.org")["content"]',
    input: z.strictObject({ url, offset: z.int().min(0).default(0).describe('Characters to skip.') }),
    output: z.object({
      content: z.string(),
      status: z.int(),
      truncated: z.boolean(),
      next_offset: z.int().nullable().describe('Where the rest begins, if the content was cut.'),
      provenance: Provenance,
      warnings,
    }),
    policy: reachesOut,
  }),

  download: defineMethod({
    name: 'web_download',
    summary: 'Save the file at a URL in the workspace.',
    description:
      'The file appears whole or not at all. A web page is saved only under a name that ends in .html. A body ' +
      'that comes with no length is checked against its format, and a warning says if that cannot tell.',
    example: 'host.web_download("https://files.rcsb.org/download/1CRN.cif", "1crn.cif")',
    input: z.strictObject({
      url,
      path: z.string().min(1).max(4096),
      overwrite: z.boolean().default(false).describe('Replace a different file that is already at the path.'),
    }),
    output: z.object({ path: z.string(), bytes: z.int(), sha256: z.string(), provenance: Provenance, warnings }),
    policy: { ...reachesOut, guarded: true },
    timeout: 6 * 3600,
  }),

  requestAccess: defineMethod({
    name: 'request_network_access',
    summary: 'Ask the operator to open a domain, with its subdomains, to this session.',
    example: 'host.request_network_access("zenodo.org", reason="to download the counts")',
    input: z.strictObject({
      domain: z.string().max(2048).transform(toDomain).pipe(z.string('expected a domain, such as example.org')),
      reason: z.string().max(1000).optional(),
    }),
    output: z.object({
      ok: z.literal(true),
      domain: z.string(),
      mode: z.enum(['ask', 'open', 'allowlist']),
      granted: z.boolean(),
    }),
    policy: { effect: 'store', default: 'ask', group: 'network', taped: true, target: ({ domain }) => domain },
  }),
}
