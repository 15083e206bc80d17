"""The remedy/ folder: each remedy's best candidate, and a trained baseline, as data alone."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from auditor.graph.encoder import Encoder
from auditor.remedies.kinds import REMEDIES
from auditor.remedies.remedy import Candidate
from auditor.remedies.search import Search
from auditor.results.record import Record
from auditor.spec.model import ModelSpec

FOLDER = "remedy"
BASELINE = "baseline"


class Trained(Record):
    """How the models that the audit trained read a table and decide.

    `baseline` is the submitted model's design, if the audit trained it.
    """

    encoder: Encoder | None
    features: int
    baseline: ModelSpec | None


def write_remedies(folder: Path, search: Search, encoder: Encoder | None) -> None:
    """Writes NAME.json and, if it has any, NAME.safetensors, for each remedy that was tried."""
    files = folder / FOLDER
    files.mkdir()
    system = search.development.submitted
    submitted = system.submitted
    design = None
    if submitted.weights:
        stated = search.development.spec.model.model_dump(
            include={"architecture", "layers", "hidden"}
        )
        if submitted.rule.cutoff is not None and submitted.rule.score_class is not None:
            stated |= {
                "score_class": system.classes[submitted.rule.score_class],
                "cutoff": submitted.rule.cutoff,
            }
        design = ModelSpec(**stated)
    trained = Trained(
        encoder=encoder, features=len(system.training_graph.feature_names), baseline=design
    )
    _write(
        files,
        BASELINE,
        trained.model_dump_json(indent=1, exclude_unset=True),
        submitted.weights.state if submitted.weights else {},
    )
    for each in search.tried:
        if system.graph.sampled and not each.remedy.holds_for_new_cases:
            continue  # a mask on a sample's links is an explanation, and nothing to apply
        candidate = each.best.candidate
        settings = candidate.model_dump_json(indent=1, exclude={"tensors"}, exclude_unset=True)
        _write(files, each.remedy.name, settings, candidate.tensors)


def _write(files: Path, name: str, settings: str, tensors: dict[str, np.ndarray]) -> None:
    (files / f"{name}.json").write_text(settings + "\n", encoding="utf-8")
    if tensors:
        contiguous = {key: np.array(array, order="C") for key, array in tensors.items()}
        (files / f"{name}.safetensors").write_bytes(save(contiguous))


def _tensors(folder: Path, name: str) -> dict[str, np.ndarray]:
    file = folder / FOLDER / f"{name}.safetensors"
    return load_file(file) if file.exists() else {}


def saved_remedies(folder: Path) -> list[str]:
    return [name for name in REMEDIES if (folder / FOLDER / f"{name}.json").exists()]


def read_candidate(folder: Path, remedy: str) -> Candidate:
    settings = json.loads((folder / FOLDER / f"{remedy}.json").read_bytes())
    return REMEDIES[remedy].candidate.model_validate(
        settings | {"tensors": _tensors(folder, remedy)}
    )


def read_trained(folder: Path) -> tuple[Trained, dict[str, np.ndarray]]:
    """The record, and the baseline's weights if there is one."""
    settings = (folder / FOLDER / f"{BASELINE}.json").read_bytes()
    return Trained.model_validate_json(settings), _tensors(folder, BASELINE)
