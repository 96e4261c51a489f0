import { existsSync } from 'node:fs'
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { testHost } from './host.ts'

const executablePath = process.env.LABHOST_TEST_CHROMIUM ?? '/usr/bin/chromium'

/** One Chromium for a whole file. It resolves no name, so nothing that it does can leave the machine. */
export function sharedBrowser() {
  let browser: Browser
  beforeAll(async () => {
    if (!existsSync(executablePath))
      throw new Error(`There is no Chromium at ${executablePath}. Install it, or set LABHOST_TEST_CHROMIUM.`)
    browser = await chromium.launch({
      executablePath,
      args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    })
  })
  afterAll(() => browser?.close())

  /** A page with storage of its own. The test fails if its script throws. */
  return async function open(url: string, options?: BrowserContextOptions) {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options })
    const page = await context.newPage()
    const [errors, requests]: string[][] = [[], []]
    page.on('pageerror', ({ stack }) => errors.push(stack))
    page.on('request', (request) => requests.push(request.url()))
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail') console.error(`The page said:\n${await page.locator('body').innerText()}`)
      await context.close()
      expect(errors).toEqual([])
    })
    await page.goto(url)
    const click = (role: 'button' | 'link', name: string | RegExp) =>
      page.getByRole(role, { name, exact: true }).click()
    const see = (text: string | RegExp) => page.getByText(text).first().waitFor()
    async function run(code: string) {
      await page.getByLabel('Code').fill(code)
      await page.keyboard.press('Shift+Enter')
      await page.locator('.cm-placeholder').waitFor()
    }
    return { page, requests, click, see, run }
  }
}

/** Each call gives a host in this process, and a page that is signed in to it. `show` opens its one session. */
export function consoleOpener(open: ReturnType<typeof sharedBrowser>) {
  return async (options = {}) => {
    const host = await testHost({ attended: true, ...options })
    const { url } = await host.listen(0)
    const browser = await open(`${url}/#code=${(await host.createSignInCode()).code}`)
    return { ...browser, host, url, show: () => browser.click('link', host.session.id) }
  }
}
