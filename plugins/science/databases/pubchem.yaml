# Further operations for ../connectors/pubchem.ts.
id: pubchem
base: https://pubchem.ncbi.nlm.nih.gov/rest/pug/compound
operations:
  properties:
    summary: The computed properties of molecules, such as weight, logP and polar surface area.
    keywords: descriptors Lipinski TPSA
    input: { cids: { help: PubChem ids., type: list, pattern: '[1-9]\d*' } }
    batch: 1000
    request:
      url: /cid/property/MolecularFormula,MolecularWeight,ExactMass,XLogP,TPSA,Charge,Complexity,HBondDonorCount,HBondAcceptorCount,RotatableBondCount,HeavyAtomCount/JSON
      form: { cid: "${cids}" }
      unknown: &unknown Fault.Code == 'PUGREST.NotFound'
    # An id with no record gets a row that holds only the id.
    rows: PropertyTable.Properties[?length(@) > `1`]
    record:
      id: CID
      title: MolecularFormula
      asked: CID
      fields:
        weight: number(MolecularWeight)
        exact_mass: number(ExactMass)
        xlogp: XLogP
        tpsa: TPSA
        charge: Charge
        complexity: Complexity
        donors: HBondDonorCount
        acceptors: HBondAcceptorCount
        rotatable_bonds: RotatableBondCount
        heavy_atoms: HeavyAtomCount
    probe: { input: { cids: ["2244"] }, finds: "2244" }
  similar:
    summary: The compounds whose structure is similar to one, by Tanimoto score.
    keywords: analogues similarity
    input:
      smiles: The structure. search gives it for a name.
      threshold: { help: From 1 to 100., type: integer, default: 90 }
      most: { help: How many to find., type: integer, default: 100 }
    request:
      url: /fastsimilarity_2d/smiles/cids/JSON
      query: { Threshold: "${threshold}", MaxRecords: "${most}" }
      form: { smiles: "${smiles}" }
      none: *unknown
    rows: IdentifierList.CID[?@ != `0`]
    warn: length(IdentifierList.CID) == $.most && 'There may be more. Raise "most", or the threshold.'
    probe: { input: { smiles: "CC(=O)OC1=CC=CC=C1C(=O)O", threshold: 99 }, finds: "2244" }
  synonyms:
    summary: The other names and registry numbers of a compound, such as its CAS number.
    input: { name: Any of its names. }
    request: { url: /name/synonyms/JSON, form: { name: "${name}" }, unknown: *unknown }
    rows: InformationList.Information
    record: { id: CID, title: "Synonym[0]", fields: { synonyms: Synonym } }
    probe: { input: { name: aspirin }, finds: "2244" }
