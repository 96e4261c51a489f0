import { buffer } from 'node:stream/consumers'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { definePlugin, HostError, z } from '#sdk'
import { MarkdownConverter } from './markdown.ts'
import { domainOf, methods } from './methods.ts'
import { retrieve } from './retrieve.ts'

const size = z.int().positive()
const seconds = z.number().positive().max(3600)

export default definePlugin({
  id: 'web',
  apiVersion: 1,
  summary: 'Web pages and downloads.',
  options: z.strictObject({
    /** The body that `web_fetch` reads. */
    maxPageBytes: size.default(10 * 2 ** 20),
    /** The content of its result. Past it, `truncated`, and `next_offset` reads on. */
    maxContentChars: size.min(2).default(200_000),
    /** A download. */
    maxDownloadBytes: size.default(20 * 2 ** 30),
    /** A server's silence. Past it, `timeout`. */
    stallSeconds: seconds.default(60),
    /** Turning a page into Markdown. */
    convertSeconds: seconds.default(30),
  }),
  methods,
  needs: { files: workspaceFiles },

  async activate({ options, needs: { files }, settings }) {
    const { decode, fileContent, isHtml } = await import('./content.ts')
    const converter = new MarkdownConverter(options.convertSeconds)
    const { stallSeconds } = options
    const pageLimits = { stallSeconds, maxBytes: options.maxPageBytes, remedy: 'Save it with web_download.' }
    const fileLimits = {
      stallSeconds,
      maxBytes: options.maxDownloadBytes,
      remedy: 'An operator can raise options.web.maxDownloadBytes.',
    }

    return {
      fetch: ({ url, offset }, call) =>
        retrieve(url, call, pageLimits, async (page) => {
          const body = await buffer(page.body)
          const text = decode(body, page.contentType)
          const whole = isHtml(body, page.contentType) ? await converter.convert(text, page.url, call.signal) : text
          if (!whole.trim()) {
            throw new HostError('upstream_error', 'The page has no text. It may need a browser to run its scripts.')
          }
          if (offset >= whole.length) {
            throw new HostError('invalid_input', `The offset is past the end of the page's ${whole.length} characters.`)
          }
          const content = whole.slice(offset, offset + options.maxContentChars).replace(/[\ud800-\udbff]$/, '')
          const end = offset + content.length
          const truncated = end < whole.length
          if (truncated)
            call.notice('truncated', `The page has ${whole.length} characters. Pass offset=${end} for more.`)
          const [provenance, warnings] = [page.provenance(), page.warnings()]
          return {
            content,
            status: provenance.status,
            truncated,
            next_offset: truncated ? end : null,
            provenance,
            warnings,
          }
        }),

      download: {
        async guard({ url, path }, call) {
          call.egress.check(url)
          const file = await files.assess(call, path, 'write')
          const aliases = [file.target ?? path, ...(file.aliases ?? [])]
          return { target: domainOf({ url }), aliases, needsPerson: file.needsPerson }
        },
        handle: ({ url, path, overwrite }, call) =>
          retrieve(url, call, fileLimits, async (file) => {
            const written = await files.write(call, path, fileContent(file, path), { overwrite })
            return { ...written, provenance: file.provenance(), warnings: file.warnings() }
          }),
      },

      requestAccess({ domain }, { egress }) {
        egress.grant(domain)
        // A grant opens no private address, and must not seem to.
        egress.check(`https://${domain}`)
        return { ok: true, domain, mode: settings.egress.mode, granted: true }
      },
    }
  },
})
