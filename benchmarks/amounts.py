"""Audits of amounts on public data: traffic to Wikipedia's pages, and weekly wages."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

import auditor
from benchmarks.setup import arguments, data_folder, publish

OPTIONS = {"edge_mask": "The mask", "random_removal": "Random removal", "rescoring": "Rescoring"}


def errors_by_degree(name: str, seed: int, folder: Path) -> np.ndarray:
    """(subjects, 2): the mean size of the errors for few links and for many, on test nodes."""
    spec = {
        "data": {"file": str(data_folder() / "wikipedia" / f"{name}.npz")},
        "model": {"output": "amount"},
        "criteria": [{"metric": "error_ratio", "tolerance": 0.9}],
        "remedies": True,  # even on a seed whose gap is within the tolerance
        "explanations": seed == 0,
        "causes": seed == 0,
        "seed": seed,
    }
    auditor.run(spec, out=folder / f"{name}{seed}", pdf=seed == 0)
    rows = pd.read_csv(folder / f"{name}{seed}/evidence/predictions.csv").query("split == 'test'")
    subjects = [rows.get(f"option:{each}", rows["submitted"]) for each in ("none", *OPTIONS)]
    errors = [
        (each - rows["label"]).abs().groupby(rows["group:degree"]).mean() for each in subjects
    ]
    return np.array([each[["low", "high"]] for each in errors])


def wikipedia(name: str, seeds: list[int], folder: Path) -> list[list[str]]:
    errors = np.array([errors_by_degree(name, seed, folder) for seed in seeds])
    gaps = errors[..., 0] - errors[..., 1]
    changes = gaps - gaps[:, :1]
    noise = changes.std(axis=0, ddof=1) / len(seeds) ** 0.5
    return [
        [
            name.capitalize(),
            title,
            *(f"{each:.3f}" for each in (*errors[:, at].mean(axis=0), gaps[:, at].mean())),
            f"{changes[:, at].mean():+.3f} ± {noise[at]:.3f}" if at else "",
        ]
        for at, title in enumerate(["Submitted", *OPTIONS.values()])
    ]


def wages(file: str, folder: Path) -> list[list[Any]]:
    """Boosted trees that never read ethnicity, each row priced by the other folds."""
    rows = pd.read_csv(file)
    inputs = pd.get_dummies(rows[["education", "experience", "smsa", "region", "parttime"]])
    trees = HistGradientBoostingRegressor(random_state=0)
    folds = KFold(shuffle=True, random_state=0)
    rows["offer"] = cross_val_predict(trees, inputs, rows["wage"], cv=folds)
    log = str(folder / "wages.csv")
    rows.to_csv(log, index=False)
    spec = {
        "about": {"unit": "USD", "nouns": {"case": "worker"}},
        "data": {"nodes": log, "label": "wage", "favourable": "higher"},
        "groups": [{"by": "ethnicity"}],
        "model": {"output": "amount", "predictions": log, "score": "offer"},
        "criteria": [
            {"metric": "bias_gap", "tolerance": 25},
            {"metric": "mean_gap", "tolerance": 25, "given": ["education", "experience"]},
            {"metric": "scoring_ratio"},
        ],
    }
    findings = auditor.run(spec, out=folder / "wages").findings
    return [
        [f"`{f.metric}`", "{:.3g} ({:.3g} to {:.3g})".format(f.value, *f.interval), f.verdict]
        for f in findings
        if f.subject == "submitted" and not f.is_part
    ]


if __name__ == "__main__":
    options = arguments(__doc__, seeds=[0, 1, 2, 3, 4], wages="CPS1988.csv")
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Criterion", "Value (95% interval)", "Verdict"]
        publish("wages", header, wages(options.wages, Path(scratch)), options.write)
        rows = [
            row
            for name in ("chameleon", "squirrel")
            for row in wikipedia(name, options.seeds, Path(scratch))
        ]
    header = ["Graph", "Model", "Error, few links", "Many", "Gap", "Change ± one standard error"]
    publish("wikipedia", header, rows, options.write)
