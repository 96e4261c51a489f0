# Further operations for ../connectors/pdb.ts.
id: pdb
base: https://search.rcsb.org/rcsbsearch/v2
operations:
  sequence_search:
    summary: The solved structures that have a protein sequence like a given one.
    keywords: BLAST homolog similar template
    type: polymer_entity
    link: https://www.rcsb.org/structure/${entry}
    input:
      sequence: { help: "At least 25 residues, with no header.", pattern: '[a-z\s]{25,}' }
      identity: { help: "The least, from 0 to 1.", type: number, default: 0.3 }
      e_value: { help: The most., type: number, default: 0.1 }
    request:
      url: /query
      json:
        query:
          type: terminal
          service: sequence
          parameters:
            {
              sequence_type: protein,
              value: "${upper(replace(join('', split(sequence, `\"\\n\"`)), ' ', ''))}",
              identity_cutoff: "${identity}",
              evalue_cutoff: "${e_value}",
            }
        return_type: polymer_entity
        request_options:
          {
            results_verbosity: verbose,
            scoring_strategy: sequence,
            paginate: { start: "${page.offset}", rows: "${page.size}" },
          }
      none: 204
    paging: { by: offset, size: 250, total: total_count }
    rows: result_set
    record:
      id: identifier
      fields:
        entry: split(identifier, '_')[0]
        identity: services[0].nodes[0].match_context[0].sequence_identity
        e_value: services[0].nodes[0].match_context[0].evalue
    probe: { input: { sequence: TTCCPSIVARSNFNVCRLPGTPEAICATYTGCIIIPGATCPGDYAN, identity: 0.9 }, finds: 1CRN_1 }
