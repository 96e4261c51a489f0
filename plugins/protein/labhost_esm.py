#!/usr/bin/env python3
"""Score mutations with ESM-2, or fold with ESMFold, and print the result between markers.

It needs only torch and transformers. Copy this one file to the machine that has them.
"""

import argparse
import base64
import csv
import hashlib
import io
import json
import platform
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
DEFAULT_MODELS = {"score": "facebook/esm2_t33_650M_UR50D", "fold": "facebook/esmfold_v1"}
WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")
TOKENS_PER_BATCH = 4096

Report = dict[str, Any]


class Checkpoint:
    """A model's files on this machine, fetched from the hub if it is not a folder."""

    def __init__(self, model: str) -> None:
        self.model = model
        # In the order that transformers prefers, so that these are the files it loads.
        for pattern in WEIGHT_PATTERNS:
            self.folder = Path(model).expanduser()
            if not self.folder.is_dir():
                download = import_module("huggingface_hub").snapshot_download
                self.folder = Path(download(model, allow_patterns=["*.json", "*.txt", pattern]))
            self.weights = sorted(self.folder.glob(pattern))
            if self.weights:
                return
        sys.exit(f"{model} holds no weights.")

    def provenance(self) -> Report:
        digest = hashlib.sha256()
        for path in self.weights:
            with path.open("rb") as file:
                while chunk := file.read(2**22):
                    digest.update(chunk)
        libraries = {name: metadata.version(name) for name in ("torch", "transformers")}
        return {
            "model": self.model,
            "checkpoint_sha256": digest.hexdigest(),
            "wrapper_sha256": hashlib.sha256(Path(__file__).read_bytes()).hexdigest(),
            "versions": {"python": platform.python_version(), **libraries},
        }

    def load(self, architecture: str, device: str) -> Any:
        loader = getattr(import_module("transformers"), architecture)
        model, loading = loader.from_pretrained(self.folder, output_loading_info=True)
        # transformers fills in missing weights at random, and the answer would look like any other.
        missing = sorted(key for key in loading["missing_keys"] if "contact_head" not in key)
        if missing:
            sys.exit(f"{self.model} is not an {architecture}: it lacks {', '.join(missing[:5])}.")
        return model.eval().to(device)


def choose_device(gpu: int) -> tuple[str, str]:
    """Torch's name for the device, and the one to report."""
    cuda = import_module("torch").cuda
    count = cuda.device_count() if cuda.is_available() else 0
    if gpu < count:
        return f"cuda:{gpu}", f"cuda:{gpu} ({cuda.get_device_name(gpu)})"
    if gpu > 0:
        sys.exit(f"There is no GPU {gpu}: torch sees {count}.")
    return "cpu", "cpu"


def score(args: argparse.Namespace, checkpoint: Checkpoint, device: str) -> list[str]:
    """Masked marginals: log P(mutant) - log P(wild type), with that one position masked."""
    torch = import_module("torch")
    tokenizer = import_module("transformers").AutoTokenizer.from_pretrained(checkpoint.folder)
    model = checkpoint.load("EsmForMaskedLM", device)
    # Token 0 is <cls>, so a residue's position from 1 is also its token's index.
    tokens = tokenizer(args.seq, return_tensors="pt")["input_ids"].to(device)
    token_of = {letter: tokenizer.convert_tokens_to_ids(letter) for letter in AMINO_ACIDS}
    positions = args.positions or list(range(1, len(args.seq) + 1))
    batch_size = max(1, TOKENS_PER_BATCH // tokens.shape[1])

    rows: list[Report] = []
    for start in range(0, len(positions), batch_size):
        batch = positions[start : start + batch_size]
        each = list(range(len(batch)))
        masked = tokens.repeat(len(batch), 1)
        masked[each, batch] = tokenizer.mask_token_id
        logits = model(input_ids=masked, attention_mask=torch.ones_like(masked)).logits[each, batch]
        for position, log_p in zip(batch, logits.float().log_softmax(-1).tolist(), strict=True):
            wild = args.seq[position - 1]
            rows += [
                {
                    "mutation": f"{wild}{position}{mutant}",
                    "position": position,
                    "wild_type": wild,
                    "mutant": mutant,
                    "score": round(log_p[token_of[mutant]] - log_p[token_of[wild]], 6),
                }
                for mutant in AMINO_ACIDS.replace(wild, "")
            ]

    summary = {
        "name": args.name,
        "model": checkpoint.model,
        "method": "masked_marginal",
        "positions": len(positions),
        "mutations": len(rows),
        "mean_score": sum(row["score"] for row in rows) / len(rows),
        "top5": sorted(rows, key=lambda row: -row["score"])[:5],
    }
    table = to_csv(list(rows[0]), (row.values() for row in rows))
    return [
        json_section("MUT_RESULT_JSON", summary),
        file_section("MUT_CSV_B64", args.out / "scores.csv", table),
    ]


def fold(args: argparse.Namespace, checkpoint: Checkpoint, device: str) -> list[str]:
    torch = import_module("torch")
    model = checkpoint.load("EsmForProteinFolding", device)
    # Half precision lets the language model fit on a GPU, and is slow on a CPU.
    model.esm.to(torch.float32 if device == "cpu" else torch.float16)
    model.trunk.set_chunk_size(64)
    residues = import_module("transformers.models.esm.openfold_utils").residue_constants
    tokens = torch.tensor([[residues.restype_order[letter] for letter in args.seq]], device=device)
    output = dict(model(tokens, num_recycles=args.cycle))
    # The model gives 0 to 1, and viewers expect 0 to 100 in the B-factor column.
    output["plddt"] = output["plddt"] * 100
    if not output["positions"].isfinite().all():
        sys.exit("The model gave coordinates that are not numbers.")

    plddt = [round(value, 2) for value in output["plddt"][0, :, residues.atom_order["CA"]].tolist()]
    confidence = {
        "mean_plddt": sum(plddt) / len(plddt),
        "ptm": output["ptm"].item(),
        "mean_pae": output["predicted_aligned_error"].mean().item(),
        "recycles": args.cycle,
    }
    facts = {"name": args.name, "residues_modeled": len(plddt), "engine": "esmfold", "msa": False}
    numbered = zip(range(1, len(plddt) + 1), args.seq, plddt, strict=True)
    table = to_csv(["position", "residue", "plddt"], numbered)
    details = json.dumps({**confidence, "plddt": plddt}, allow_nan=False)
    return [
        json_section("FOLD_RESULT_JSON", {**facts, **confidence}),
        file_section("FOLD_PDB_B64", args.out / "structure.pdb", model.output_to_pdb(output)[0]),
        file_section("FOLD_PLDDT_CSV_B64", args.out / "plddt.csv", table),
        file_section("FOLD_CONFIDENCE_JSON_B64", args.out / "confidence.json", details),
    ]


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def json_section(marker: str, value: Report) -> str:
    return f"==={marker}===\n{json.dumps(value, allow_nan=False)}\n===END_{marker}==="


def file_section(marker: str, path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return f"==={marker}===\n{base64.b64encode(text.encode()).decode()}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operation", choices=list(DEFAULT_MODELS))
    parser.add_argument("--model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--describe", action="store_true", help="print only the provenance")
    parser.add_argument("--seq", default="")
    parser.add_argument("--name", default="protein")
    parser.add_argument("--out", type=Path, default=Path())
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--positions", type=lambda text: [int(each) for each in text.split(",")])
    parser.add_argument("--cycle", type=int, default=3, help="recycles")
    parser.add_argument("--step", type=int, help="unused: ESMFold has no diffusion steps")
    args = parser.parse_args()
    if not args.describe and (not args.seq or set(args.seq) - set(AMINO_ACIDS)):
        parser.error(f"--seq must be made of {AMINO_ACIDS}")
    if any(not 1 <= position <= len(args.seq) for position in args.positions or []):
        parser.error(f"--positions run from 1 to {len(args.seq)}")
    return args


def answer(args: argparse.Namespace) -> str:
    checkpoint = Checkpoint(args.model or DEFAULT_MODELS[args.operation])
    provenance = checkpoint.provenance()
    if args.describe:
        return json.dumps(provenance)
    device, provenance["device"] = choose_device(args.gpu)
    run, done = (score, "MUT_DONE") if args.operation == "score" else (fold, "FOLD_DONE")
    with import_module("torch").no_grad():
        sections = run(args, checkpoint, device)
    return "\n".join([*sections, json_section("PROVENANCE_JSON", provenance), f"==={done}==="])


def main() -> None:
    args = parse_arguments()
    # Whatever a library prints stays out of the answer.
    with redirect_stdout(sys.stderr):
        text = answer(args)
    print(text)


if __name__ == "__main__":
    main()
