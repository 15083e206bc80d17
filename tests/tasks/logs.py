"""Synthetic logs of scores, with no links."""

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit


def log(size=4000, bias=0.0, seed=0, base_rate=0.6, signal=2.0):
    """Women's scores are lowered by `bias`, in logits."""
    random = np.random.default_rng(seed)
    repaid = random.random(size) < base_rate
    female = random.random(size) < 0.5
    logits = (
        signal * (repaid - 0.5)
        + random.normal(size=size) * signal**0.5
        + np.log(base_rate / (1 - base_rate))
    )
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "sex": np.where(female, "female", "male"),
            "outcome": np.where(repaid, "repaid", "defaulted"),
            "score": expit(logits - bias * female),
        }
    )


def log_spec(folder, rows, data=None, model=None, name="log", **keys):
    rows.to_csv(folder / f"{name}.csv", index=False)
    usual = {
        "nodes": f"{name}.csv",
        "id": "id",
        "label": "outcome",
        "favourable": "repaid",
        "synthetic": True,
    }
    spec = {
        "about": {"date": "2026-01-05"},
        "data": {key: value for key, value in (usual | (data or {})).items() if value},
        "model": {"predictions": f"{name}.csv"}
        | (model or {"score": "score", "score_class": "repaid"}),
        "groups": [{"by": "sex"}],
        "causes": False,
        **keys,
    }
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    return folder / f"{name}.yaml"


def log_results(folder, rows, **keys):
    """The results, without writing a folder."""
    from auditor.commands.run import Options, run
    from auditor.spec.loader import load

    return run(load(log_spec(folder, rows, **keys)), None, Options())


def quotes(size=2000, overcharge=25.0, seed=0):
    """Prices and true costs. Women's prices are raised by `overcharge`."""
    random = np.random.default_rng(seed)
    female = random.random(size) < 0.5
    risk = random.normal(size=size)
    region = random.integers(3, size=size)
    usual = 400 + 80 * risk + 20 * region
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "sex": np.where(female, "female", "male"),
            "risk": risk,
            "region": np.array(["north", "south", "west"])[region],
            "month": [f"2025-{month:02}" for month in random.integers(1, 5, size)],
            "price": (usual + overcharge * female).round(2),
            "cost": (usual + random.normal(0, 50, size)).round(2),
        }
    )


def with_chances(rows, surveyed=0.0, apart=1.8, seed=0):
    """The rows with calibrated chances of each sex, and the true one for only a share."""
    random = np.random.default_rng(seed)
    signal = random.normal(size=len(rows)) + apart * ((rows["sex"] == "female") - 0.5)
    chance = expit(apart * signal).round(6)
    known = rows["sex"].where(random.random(len(rows)) < surveyed)
    rows = rows.assign(p_female=chance, p_male=(1 - chance).round(6), sex=known)
    return rows if surveyed else rows.drop(columns="sex")


ESTIMATED = [{"by": "sex", "probabilities": {"female": "p_female", "male": "p_male"}}]
