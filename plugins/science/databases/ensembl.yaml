# Further operations for ../connectors/ensembl.ts.
id: ensembl
base: https://rest.ensembl.org
operations:
  vep:
    summary: The predicted effect of a variant on each transcript, with SIFT and PolyPhen, and what ClinVar says of it.
    keywords: missense mutation damaging variant pathogenic pathogenicity consequence deleterious
    type: consequence
    link: https://www.ensembl.org/id/${id}
    input:
      hgvs: Such as EGFR:p.Leu858Arg or 7:g.55191822T>G.
      species: &species { help: Its name in Ensembl., default: homo_sapiens }
    request: { url: "/vep/${species}/hgvs/${hgvs}?canonical=1&hgvs=1", headers: &json { accept: application/json } }
    # One notation can fit several genomic variants.
    rows: >-
      map(&each_with(transcript_consequences || intergenic_consequences, {
      position: concat(seq_region_name, ':', start), most_severe: most_severe_consequence,
      clinical: colocated_variants[].split(clin_sig_allele, ';')[]}), @)[]
    build: ${body[0].assembly_name}
    record:
      id: transcript_id || $.hgvs
      title: join(', ', consequence_terms)
      fields:
        impact: impact
        position: position
        most_severe: most_severe
      optional:
        allele: variant_allele
        gene: gene_symbol
        canonical: canonical == `1`
        amino_acids: amino_acids
        protein_position: protein_start
        sift: sift_prediction
        polyphen: polyphen_prediction
        # For every allele at the position, each named.
        clinical_significance: clinical
    probe: { input: { hgvs: "EGFR:p.Leu858Arg" }, finds: ENST00000275493 }
  sequence:
    summary: The sequence of a transcript, a gene or a protein.
    keywords: coding CDS cDNA
    type: sequence
    input:
      stable_id: &id { help: An Ensembl id with no version. }
      kind: { help: Which sequence., choices: [cdna, cds, protein, genomic], default: cdna }
    request:
      {
        url: "/sequence/id/${stable_id}?multiple_sequences=1",
        query: { type: "${kind}" },
        headers: *json,
        unknown: &unknown "match(error, '^(ID|Could not find a gene).* not found|^No valid lookup')",
      }
    record:
      {
        id: id,
        fields: { molecule: molecule, length: length(seq), sequence: seq },
        optional: { version: version, location: desc },
      }
    probe: { input: { stable_id: ENST00000275493, kind: cds }, finds: ENST00000275493 }
  xrefs:
    summary: The cross-references of a gene, which are its ids in other databases.
    type: identifier
    link: https://www.ensembl.org/id/${stable_id}
    input: { stable_id: *id }
    request: { url: "/xrefs/id/${stable_id}", headers: *json, unknown: *unknown }
    record: { id: primary_id, title: display_id, fields: { database: dbname }, optional: { description: description } }
    probe: { input: { stable_id: ENSG00000146648 }, finds: "HGNC:3236" }
  homology:
    summary: The orthologues or paralogues of a gene, in mouse or any other species.
    keywords: ortholog homolog conserved human
    type: gene
    input:
      symbol: The gene's symbol.
      species: *species
      target_species: { help: Only this one., optional: true }
      kind: { help: Which., choices: [orthologues, paralogues], default: orthologues }
    request:
      url: /homology/symbol/${species}/${symbol}?sequence=none
      query: { type: "${kind}", target_species: "${target_species}" }
      headers: *json
      unknown: *unknown
    rows: data[].homologies[]
    record:
      {
        id: target.id,
        fields: { species: target.species, relation: type, identity: target.perc_id, ancestor: taxonomy_level },
      }
    probe: { input: { symbol: EGFR, target_species: mus_musculus }, finds: ENSMUSG00000020122 }
