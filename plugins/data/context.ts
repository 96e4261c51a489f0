import type { PluginContext } from '#sdk'
import type { needs } from './needs.ts'
import type { Options } from './options.ts'
import type { Catalog } from './store/catalog.ts'

export interface Context extends PluginContext<Options, typeof needs> {
  catalog: Catalog
}
