# Ten ordinary research questions, each put to the database that answers it.
#
#     labhost run examples/ten-questions.py

# %%
science = host.science
answers = {}


def note(question: str, answer: object) -> None:
    answers[question] = str(answer)
    print(f"{question} {answer}")


# %%
protein = science.uniprot.fetch(["P00533"])["results"][0]
note("What does EGFR do?", protein["attributes"]["function"])

model = science.alphafold.fetch(["P00533"])["results"][0]["attributes"]
note("What is its predicted structure?", f"{model['cif_url']}, pLDDT {model['mean_plddt']}")

tissues = science.gtex.expression("EGFR").to_df().nlargest(3, "median")
note("Where is it expressed most?", list(tissues["id"]))

drugs = science.opentargets.drugs("EGFR").to_df()
note("Which drugs act on it?", list(drugs["title"].head()))

# %%
effects = science.ensembl.vep("EGFR:p.Leu858Arg")
effect = next(it["attributes"] for it in effects["results"] if it["attributes"].get("canonical"))
place = f"{effect['position']} ({effects['genome_build']})"
note("Is L858R damaging?", f"{effect['polyphen']}, at {place}")

variant = science.gnomad.variant("11-5227002-T-A")["results"][0]
note("How common is the sickle-cell allele?", variant["attributes"]["frequency"])

# %%
pathways = science.gprofiler.enrich(["TP53", "MDM2", "ATM", "CHEK2", "CDKN1A"]).to_df()
note("Which pathways are enriched?", list(pathways.nsmallest(3, "p_adjusted")["title"]))

# A list of 500 symbols goes the same way, in one request.
genes = science.mygene.map_ids(["BRAF", "NOT_A_GENE"])
ids = {it["attributes"]["query"]: it["attributes"]["ensembl"] for it in genes["results"]}
note("What are these symbols' Ensembl ids?", f"{ids}, and none for {genes['unmapped']}")

# %%
samples = science.geo.samples("GSE93374")
note("What is in GSE93374?", f"{samples['count']} samples")

sections = science.europepmc.full_text("PMC3257301")["results"]
note("What are the sections of this paper?", [section["title"] for section in sections])

# %%
import json
from pathlib import Path

Path("answers.json").write_text(json.dumps(answers, indent=2))
