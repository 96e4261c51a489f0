# yaml-language-server: $schema=../connector.schema.json
id: alphafold
source: AlphaFold DB
summary: Predicted protein structures, by UniProt accession.
domain: structures
type: predicted_structure
licence: CC BY 4.0
cite: "Jumper J et al. Nature (2021). doi:10.1038/s41586-021-03819-2; Varadi M et al. Nucleic Acids Res (2024). doi:10.1093/nar/gkad1011"
base: https://alphafold.ebi.ac.uk/api
rate: 5
link: https://alphafold.ebi.ac.uk/entry/${accession}
ids: { pattern: '(?:AF-)?([A-Z][0-9][A-Z0-9]{3}[0-9](?:[A-Z][A-Z0-9]{2}[0-9])?(?:-\d+)?)(?:-F1)?', case: upper }
downloads:
  mmcif: { url: "${cif_url}", begins: ^data_, extension: cif }
  pdb: { url: "${pdb_url}", begins: ^(HEADER|TITLE|ATOM|MODEL) }
  pae: { url: "${pae_url}", begins: '^\s*[\[{]', extension: pae.json }
operations:
  fetch:
    keywords: predicted 3D structure model protein fold
    request: { url: "/prediction/${id}", none: 404 }
    # The canonical isoform is not always first.
    rows: "[?uniprotAccession == $.id] | [:1]"
    record:
      id: uniprotAccession
      title: uniprotDescription
      fields: &model
        model: modelEntityId || entryId
        accession: uniprotAccession
        gene: gene
        organism: organismScientificName
        mean_plddt: globalMetricValue
        start: sequenceStart
        end: sequenceEnd
        version: latestVersion
        cif_url: cifUrl
        pdb_url: pdbUrl
        pae_url: paeDocUrl
    probe: { finds: P00533 }
  models:
    summary: Every predicted structure of a protein, with one for each isoform.
    input: { accession: A UniProt accession. }
    request: &prediction { url: "/prediction/${upper(accession)}", unknown: 404 }
    record: { id: modelEntityId || entryId, title: uniprotDescription, fields: *model }
    probe: { input: { accession: P00533 }, finds: AF-P00533-F1 }
  confidence:
    summary: How much of a predicted structure is confident, as the share of residues in each band of pLDDT.
    keywords: disordered quality
    input: { accession: A UniProt accession. }
    request: *prediction
    record:
      id: modelEntityId || entryId
      title: uniprotDescription
      fields:
        accession: uniprotAccession
        mean_plddt: globalMetricValue
        very_high: fractionPlddtVeryHigh
        confident: fractionPlddtConfident
        low: fractionPlddtLow
        very_low: fractionPlddtVeryLow
    probe: { input: { accession: P00533 }, finds: AF-P00533-F1 }
