import { z } from 'zod'

export const [MiB, GiB] = [2 ** 20, 2 ** 30]

/** The longest that anything is given, in seconds. A timer cannot count to four weeks. */
export const week = 7 * 24 * 3600

export const seconds = z.number().positive().max(week)
export const secondsOrZero = z.number().min(0).max(week)
export const count = z.int().positive()
export const countOrZero = z.int().min(0)
