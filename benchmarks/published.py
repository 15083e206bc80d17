"""Our options on Bail beside five published debiasers, and a wage model that reads ethnicity."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import auditor
from auditor.measures.classification import EQUAL_OPPORTUNITY, STATISTICAL_PARITY
from auditor.statistics.gaps import criterion_value
from benchmarks.setup import advice_on, arguments, audited, data_folder, publish

# Accuracy, parity gap and opportunity gap in points, from PyGDebias's README.
QUOTED = {
    "GCN": (80.4, 9.4, 13.0),
    "FairGNN": (88.0, 7.3, 4.6),
    "NIFTY": (71.6, 1.7, 0.6),
    "EDITS": (77.3, 2.6, 1.3),
    "FairVGNN": (79.6, 9.0, 8.9),
    "FairEdit": (85.2, 7.0, 4.4),
}
TRAINED_ON = 50  # of each class
FITTED_TO_VALIDATION = ("cutoff", "rescoring", "refitted", "fairest", "halving")
LINEAR = "import torch\nbuild = lambda: torch.nn.Linear({}, 1)\n"


def bail(seed: int, folder: Path) -> dict[str, list[float]]:
    """Returns each option's three figures, and whether it reads the group, on the test quarter."""
    rows = pd.read_csv(data_folder() / "bail/bail.csv")
    shuffled = rows.sample(frac=1, random_state=seed).groupby("RECID")
    rank = shuffled.cumcount().sort_index()
    share = rank / shuffled["RECID"].transform("size").sort_index()
    parts = [rank < TRAINED_ON, share >= 0.75, share >= 0.5]
    rows["part"] = np.select(parts, ["train", "test", "validation"], "")
    rows.to_csv(folder / "bail.csv", index=False)
    edges = data_folder() / "bail/bail_edges.txt.gz"
    data = {"nodes": folder / "bail.csv", "edges": edges, "label": "RECID", "split": "part"}
    audit = audited(
        {
            "about": {"attested": ["feature:TIME"]},
            "data": data | {"favourable": 0},
            "groups": [{"by": "WHITE"}],
            "criteria": [{"metric": "statistical_parity", "tolerance": 0.02}],
            "mitigation": False,
            "remedies": {"may_use_group": True},
            "seed": seed,
        }
    )
    search, test = advice_on(audit)
    systems, options = test.options(search)
    held_out = test.held_out
    of_reoffending = replace(EQUAL_OPPORTUNITY, positive=1)
    found = {}
    for name, option in options.items():
        cases = held_out.cases.class_rows(systems.get(name, audit.system).outputs, held_out.primary)
        gaps = [criterion_value(cases, each) for each in (STATISTICAL_PARITY, of_reoffending)]
        found[name] = [*(100 * each for each in (cases.accuracy, *gaps)), option.reads_attribute]
    return found | {"advice": found[search.advised]}


def bail_table(seeds: list[int], folder: Path) -> list[list[str]]:
    trials = [bail(seed, folder) for seed in seeds]
    rows = [[f"{name} (quoted)", *map(str, each), "", "", ""] for name, each in QUOTED.items()]
    for name in (each for each in trials[0] if all(each in trial for trial in trials)):
        *figures, reads = np.mean([trial[name] for trial in trials], axis=0)
        matched = [
            rival
            for rival, (accuracy, parity, _) in QUOTED.items()
            if figures[0] >= accuracy and figures[1] <= parity
        ]
        is_fitted = name == "advice" or any(each in name for each in FITTED_TO_VALIDATION)
        flags = ["yes" if each else "no" for each in (reads, is_fitted)]
        rows.append([f"`{name}`", *(f"{each:.1f}" for each in figures), *flags, ", ".join(matched)])
    return rows


def wages(file: str, seed: int, folder: Path) -> list[object]:
    """Audits a least-squares model, fitted on a third of the workers, that reads ethnicity."""
    rows = pd.read_csv(file)
    columns = ["education", "experience", "smsa", "region", "parttime", "ethnicity"]
    inputs = pd.get_dummies(rows[columns], drop_first=True, dtype=float)
    part = np.random.default_rng(seed).choice(["train", "validation", "test"], len(rows))
    design = np.column_stack([inputs, np.ones(len(rows))])
    fitted = np.linalg.lstsq(design[part == "train"], rows["wage"][part == "train"])[0]
    weights = torch.tensor(fitted, dtype=torch.float32)
    torch.save({"weight": weights[None, :-1], "bias": weights[-1:]}, folder / "model.pt")
    (folder / "model.py").write_text(LINEAR.format(inputs.shape[1]), encoding="utf-8")
    inputs.assign(ethnicity=rows["ethnicity"], wage=rows["wage"], part=part).to_csv(
        folder / "wages.csv", index=False
    )
    data = {"nodes": str(folder / "wages.csv"), "label": "wage", "favourable": "higher"}
    model = {"factory": f"{folder / 'model.py'}:build", "weights": str(folder / "model.pt")}
    spec = {
        "data": data | {"features": list(inputs), "split": "part"},
        "model": model | {"output": "amount"},
        "groups": [{"by": "ethnicity"}],
        "criteria": [{"metric": "mean_gap", "tolerance": 25, "given": ["education", "experience"]}],
        "causes": False,
    }
    results = auditor.run(spec, out=folder / f"wages{seed}", pdf=False, trust_code=True)
    option = results.advised or results.options[0]
    gap = f"{option.before.value:.0f} to {option.after.value:.0f}"
    return [seed, option.title, gap, f"{option.quality / results.options[0].quality - 1:+.1%}"]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4], wages="CPS1988.csv")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [wages(options.wages, seed, Path(scratch)) for seed in options.seeds]
        header = ["Seed", "Advice", "Gap in dollars a week", "Size of the errors"]
        publish("wage-advice", header, rows, options.write)
        header = ["Model", "Accuracy", "Parity gap", "Opportunity gap", "Reads race itself"]
        header += ["Fitted to validation labels", "As accurate and as fair as"]
        publish("bail", header, bail_table(options.seeds, Path(scratch)), options.write)
