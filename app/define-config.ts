import type { z } from 'zod'
import type { Plugin } from '#sdk'
import type { Config } from '../core/config/schema.ts'
import type { bundled } from '../plugins/index.ts'
import type { builtIn } from './built-in.ts'

type OptionsById<Plugins extends Plugin> = {
  [Each in Plugins as Each['id']]?: Partial<z.input<NonNullable<Each['options']>>>
}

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
