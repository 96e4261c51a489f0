import science from '../plugins/science/index.ts'
import { type Mirror, type MirrorAnswer, startMirror } from './mirror.ts'
import { createTestHost, type TestHost, type TestHostOptions } from './test-host.ts'

export interface MirroredHost extends TestHost {
  mirror: Mirror
  /** Changes how the mirror answers, and forgets its earlier requests. */
  answerWith(answer: MirrorAnswer): void
}

/**
 * A test host with the science plugin, whose connectors all reach a loopback mirror.
 * It does not wait between requests, and has no cache, unless `options.science` says otherwise.
 *
 * @example
 * const host = await createMirroredHost(fixtureReplies(plugin, fixtures), { plugins: [plugin] })
 */
export async function createMirroredHost(first: MirrorAnswer, config: TestHostOptions = {}): Promise<MirroredHost> {
  let answer = first
  const mirror = await startMirror((request) => answer(request))
  const plugins = [...new Set([science, ...(config.plugins ?? [])])]
  const unhurried = { requestsPerSecond: { '*': Number.MAX_VALUE }, retryDelaySeconds: 0, cacheSeconds: 0 }
  try {
    const host = await createTestHost({
      ...config,
      plugins,
      options: { ...config.options, science: { ...unhurried, ...config.options?.science, mirror: mirror.url } },
    })
    return {
      ...host,
      mirror,
      answerWith(next) {
        answer = next
        mirror.requests.length = 0
      },
      close: () => host.close().finally(mirror.close),
    }
  } catch (error) {
    await mirror.close()
    throw error
  }
}
