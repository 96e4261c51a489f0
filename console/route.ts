import { Store, useObservable } from './store.ts'

export type Page = 'sessions' | 'approvals' | 'artifacts' | 'databases' | 'plugins' | 'audit'
export type Params = Record<string, string | undefined>

const fragment = new Store(location.hash)
addEventListener('hashchange', () => {
  fragment.value = location.hash
})

/** Where the operator is lives in the fragment, so that Back, reloading and bookmarks all work. */
export function useRoute(): { page: string; params: Params } {
  const [, page = 'sessions', query] = /^#\/(\w+)\??(.*)/.exec(useObservable(fragment).value) ?? []
  return { page, params: Object.fromEntries(new URLSearchParams(query)) }
}

export function linkTo(page: Page, params: Params = {}): string {
  return `#/${page}${queryString(params)}`
}

export function goTo(page: Page, params?: Params): void {
  location.hash = linkTo(page, params)
}

export function queryString(params: Record<string, string | number | undefined>): string {
  const given = Object.entries(params).flatMap(([key, value]) => (value ? [[key, String(value)]] : []))
  return given.length > 0 ? `?${new URLSearchParams(given)}` : ''
}
