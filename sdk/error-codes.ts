import { type ErrorCode, HostError } from './errors.ts'

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is HostError {
  return error instanceof HostError && codes.includes(error.code)
}

/** For a promise's `catch`: these failures give null, and any other is thrown. */
export function nullIf(...codes: ErrorCode[]): (error: unknown) => null {
  return (error) => {
    if (hasCode(error, ...codes)) return null
    throw error
  }
}
