# yaml-language-server: $schema=../connector.schema.json
id: string
source: STRING
summary: Known and predicted interactions between proteins. A query is a protein's name.
domain: pathways
type: protein
licence: CC BY 4.0
cite: "Szklarczyk D et al. The STRING database in 2023. Nucleic Acids Res (2023). doi:10.1093/nar/gkac1000"
base: https://string-db.org/api/json
rate: 1
refused: "[0].ErrorMessage"
link: https://string-db.org/network/${id}
operations:
  search:
    input: { species: &species { help: An NCBI taxon id., type: integer, default: 9606 } }
    request:
      {
        url: &ids "/get_string_ids?echo_query=1&caller_identity=labhost",
        form: { identifiers: "${query}", species: "${species}" },
        none: 404,
      }
    record: { id: stringId, title: preferredName, fields: { annotation: annotation, organism: taxonName } }
    probe: { input: { query: TP53 }, finds: 9606.ENSP00000269305 }
  partners:
    summary: The proteins that interact with one, the most confident first.
    keywords: interaction interactors binding PPI
    input:
      protein: A name or an accession.
      species: *species
      min_score: &score { help: From 0 to 1., type: number, default: 0.4 }
    request:
      url: /interaction_partners?caller_identity=labhost&limit=10000
      query: { identifiers: "${protein}", species: "${species}", required_score: "${min_score * `1000`}" }
      unknown: &unknown "$.status == `404` || [0].Error == 'not found'"
    record:
      id: stringId_B
      title: preferredName_B
      fields:
        &scores {
          partner_of: preferredName_A,
          score: score,
          experiments: escore,
          databases: dscore,
          text_mining: tscore,
          coexpression: ascore,
        }
    probe: { input: { protein: TP53 }, finds: 9606.ENSP00000258149 }
  network:
    summary: The interactions among a list of proteins.
    keywords: edges graph
    type: interaction
    input: { proteins: &proteins { help: Names or accessions., type: list }, species: *species, min_score: *score }
    # STRING passes over a name that it does not know.
    steps: &known
      known:
        url: *ids
        form: { identifiers: "${join(`\"\\r\"`, proteins)}", species: "${species}", limit: 1 }
        value: "[].{id: stringId, given: queryItem}"
        unknown: "$.status == `404` || @ == `[]`"
    request:
      url: /network?caller_identity=labhost&add_nodes=0
      form:
        {
          identifiers: &found "${join(`\"\\r\"`, known[].id)}",
          species: "${species}",
          required_score: "${min_score * `1000`}",
        }
    unmapped: &unmapped without($.proteins, $.known[].given)
    record: { id: stringId_B, title: preferredName_B, fields: *scores }
    probe: { input: { proteins: [TP53, MDM2] }, finds: "*" }
  enrich:
    summary: The functions, pathways and domains that are enriched in a list of proteins.
    type: term
    link: https://string-db.org/cgi/input?term=${id}
    input: { proteins: *proteins, species: *species }
    steps: *known
    request: { url: "/enrichment?caller_identity=labhost", form: { identifiers: *found, species: "${species}" } }
    unmapped: *unmapped
    record:
      {
        id: term,
        title: description,
        fields: { category: category, p_value: p_value, fdr: fdr, genes: preferredNames },
      }
    probe: { input: { proteins: [TP53, MDM2, ATM, CHEK2] }, finds: "*" }
