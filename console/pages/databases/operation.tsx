import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Result } from '../../api/types.ts'
import { Code } from '../../code/code.tsx'
import { useAction } from '../../hooks/use-action.ts'
import { Problem } from '../../ui/feedback.tsx'
import { Form } from '../../ui/form.tsx'
import { Section } from '../../ui/layout.tsx'
import { asTyped, type Field, fieldsOf, inputFrom } from './fields.ts'
import { Records } from './records.tsx'
import { trialSession } from './trials.ts'

type Described = Result<'science.describe'>['operations'][number]

export function Operation({ database, operation }: { database: string; operation: Described }): VNode {
  const { name, summary, input_schema, example, example_input } = operation
  const fields = fieldsOf(input_schema)
  const asking = useAction<Result<'science.run'>>()
  const ask = (typed: Record<string, string>): void =>
    asking.run(async () =>
      host.call(await trialSession(), 'science.run', {
        database,
        operation: name,
        input: inputFrom(fields, typed),
        fresh: true,
      }),
    )
  return (
    <Section title={name}>
      <p>{summary}</p>
      <Code code={example} />
      <div class="arguments">
        <Form label={`Arguments of ${name}`} onSubmit={ask}>
          {fields.map((field) => (
            <Control key={field.name} {...field} example={asTyped(example_input[field.name])} />
          ))}
          <button type="submit" class="primary" aria-disabled={asking.isBusy}>
            {asking.isBusy ? 'Asking…' : 'Ask the database'}
          </button>
        </Form>
      </div>
      <Problem error={asking.error} />
      {asking.value && <Records {...asking.value} />}
    </Section>
  )
}

function Control({ name, type, choices, help, isRequired, usual, example }: Field & { example: string }): VNode {
  const id = `argument-${name}`
  const shared = { id, name, required: isRequired, 'aria-describedby': `${id}-help` }
  return (
    <>
      <label class="mono" for={id}>
        {name}
      </label>
      {choices ? (
        <select {...shared}>
          {[...(isRequired ? [] : ['']), ...choices].map((choice) => (
            <option key={choice} value={choice} selected={choice === example}>
              {choice || (usual && `(${usual})`)}
            </option>
          ))}
        </select>
      ) : type === 'array' ? (
        <textarea {...shared} rows={2} defaultValue={example} placeholder={usual} />
      ) : (
        <input {...shared} defaultValue={example} placeholder={usual} />
      )}
      <span id={`${id}-help`} class="small muted">
        {help} {type === 'array' && 'Put commas or line breaks between them.'}
      </span>
    </>
  )
}
