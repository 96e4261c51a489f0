import { HostError } from '#sdk'
import type { Admission, Canary, ModelAdmissions, Subject } from './contract.ts'

export class Admissions implements ModelAdmissions {
  readonly #admitted = new Map<string, Admission>()

  async admit(subject: Subject, canary: Canary): Promise<Admission | null> {
    const requested = subject.checkpoint_sha256
    try {
      const reported = await canary.run()
      if (requested === null) return null
      if (reported?.toLowerCase() !== requested.toLowerCase()) {
        throw new HostError(
          'failed',
          `The canary ran checkpoint ${reported}, not ${requested}, so nothing is admitted.`,
        )
      }
    } catch (error) {
      this.#admitted.delete(keyOf(subject))
      throw error
    }
    const admission: Admission = {
      ...subject,
      status: 'verified',
      canary_attempt_id: canary.attempt_id,
      verified_at: Date.now(),
    }
    this.#admitted.set(keyOf(subject), admission)
    return admission
  }

  require(subject: Subject): Admission | null {
    const { connector, operation, checkpoint_sha256, target } = subject
    if (checkpoint_sha256 === null) return null
    const admission = this.#admitted.get(keyOf(subject))
    if (admission) return admission
    throw new HostError(
      'denied',
      `${operation} of ${connector} is not admitted for checkpoint ${checkpoint_sha256} on ${target}. Run a canary first. A restart, or another backend, checkpoint or target, needs a new one.`,
    )
  }

  list(connector: string): Admission[] {
    return [...this.#admitted.values()].filter((admission) => admission.connector === connector)
  }
}

function keyOf({ connector, operation, backend_revision, checkpoint_sha256, target }: Subject): string {
  return JSON.stringify([connector, operation, backend_revision, checkpoint_sha256?.toLowerCase(), target])
}
