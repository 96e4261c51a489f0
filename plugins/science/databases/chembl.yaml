# Further operations for ../connectors/chembl.ts.
id: chembl
base: https://www.ebi.ac.uk/chembl/api/data
operations:
  targets:
    summary: The ChEMBL targets that match a name or a UniProt accession.
    type: target
    link: https://www.ebi.ac.uk/chembl/explore/target/${id}
    input: { query: Such as EGFR or P00533. }
    request: { url: /target/search.json, query: { q: "${query}", limit: "${page.size}", offset: "${page.offset}" } }
    paging: &paging { by: offset, size: 500, total: page_meta.total_count }
    rows: targets
    record:
      {
        id: target_chembl_id,
        title: pref_name,
        fields: { organism: organism, kind: target_type, accessions: "target_components[].accession" },
      }
    probe: { input: { query: P00533 }, finds: CHEMBL203 }
  activities:
    summary: The measured activities of compounds against a target, such as IC50 and Ki values.
    keywords: inhibitor potency binding affinity assay bioactivity
    type: activity
    link: https://www.ebi.ac.uk/chembl/explore/assay/${assay}
    input:
      target: &target { help: "A target's id, such as CHEMBL203.", pattern: 'CHEMBL\d+', optional: true }
      molecule: &molecule { help: A compound's id., pattern: 'CHEMBL\d+', optional: true }
      measure: { help: Such as IC50., optional: true }
      min_pchembl: { help: The least potency., type: number, optional: true }
    request:
      url: /activity.json
      query:
        <<:
          &chosen {
            target_chembl_id: "${target && upper(target)}",
            molecule_chembl_id: "${molecule && upper(molecule)}",
            limit: "${page.size}",
            offset: "${page.offset}",
          }
        standard_type__iexact: ${measure}
        pchembl_value__gte: ${min_pchembl}
    paging: *paging
    rows: activities
    record:
      id: activity_id
      title: assay_description
      fields:
        molecule: molecule_chembl_id
        target: target_chembl_id
        assay: assay_chembl_id
        measure: standard_type
        relation: standard_relation
        value: number(standard_value)
        units: standard_units
        smiles: canonical_smiles
      optional: { pchembl: number(pchembl_value), validity: data_validity_comment, variant: assay_variant_mutation }
    probe: { input: { target: CHEMBL203, measure: IC50 }, finds: "*" }
  mechanisms:
    summary: The mechanism of action of a drug, or the drugs whose mechanism is at a target.
    type: mechanism
    input: { molecule: *molecule, target: *target }
    request: { url: /mechanism.json, query: *chosen }
    paging: *paging
    rows: mechanisms
    record:
      {
        id: molecule_chembl_id,
        title: mechanism_of_action,
        fields: { action: action_type, target: target_chembl_id, max_phase: max_phase },
      }
    probe: { input: { target: CHEMBL203 }, finds: CHEMBL939 }
