import type { PluginContext } from '#sdk'
import { cellObserver, languages, launchers } from './contract.ts'
import type { Options } from './options.ts'

export const needs = { languages, launchers, observer: cellObserver }

export type Context = PluginContext<Options, typeof needs>
