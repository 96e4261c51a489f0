import { fileAuthors, workspaceFiles } from 'labhost/plugins/files/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { optional, type PluginContext } from '#sdk'
import type { Options } from './options.ts'

export const needs = { kernels, files: optional(workspaceFiles), authors: optional(fileAuthors) }

export type Context = PluginContext<Options, typeof needs>
