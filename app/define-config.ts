import type { z } from 'zod'
import type { Plugin } from '#sdk'
import type { Config } from '../core/config/schema.ts'
import type { bundled } from '../plugins/index.ts'
import type { builtIn } from './built-in.ts'

type SectionOf<Each extends Plugin> = NonNullable<Each['optionsUnder']>

/** Inference from a function's parameter turns the union of a section's plugins into an intersection. */
type OptionsUnder<Plugins extends Plugin, Section> = (
  Plugins extends { optionsUnder?: Section }
    ? (options: z.input<NonNullable<Plugins['options']>>) => void
    : never
) extends (options: infer All) => void
  ? Partial<All>
  : never

type OptionsById<Plugins extends Plugin> = { [Section in SectionOf<Plugins>]?: OptionsUnder<Plugins, Section> }

/**
 * Types a `host.config.ts`, each plugin's options included.
 *
 * @example
 * export default defineConfig({
 *   plugins: [...bundled, myPlugin],
 *   options: { kernel: { idleSeconds: 3600 } },
 * })
 */
export function defineConfig<Plugins extends Plugin = (typeof bundled)[number]>(
  config: Omit<Config, 'plugins' | 'options'> & {
    plugins?: readonly Plugins[]
    options?: NoInfer<OptionsById<Plugins | (typeof builtIn)[number]>>
  },
): Config {
  return config as Config
}
