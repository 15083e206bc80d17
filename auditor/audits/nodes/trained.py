"""The baseline that an audit trained, and how it reads a table, as remedy/ keeps them."""

from pathlib import Path

import numpy as np

from auditor.folder.saved_remedies import read_tensors, settings_file, write_record, write_tensors
from auditor.graph.encoder import Encoder
from auditor.results.record import Record
from auditor.spec.model import ModelSpec
from auditor.tasks.nodes.system import System

BASELINE = "baseline"


class Trained(Record):
    """How the models that the audit trained read a table and decide.

    `baseline` is the submitted model's design, if the audit trained it.
    """

    encoder: Encoder | None
    features: int
    baseline: ModelSpec | None


def read_trained(folder: Path) -> tuple[Trained, dict[str, np.ndarray]]:
    """The record, and the baseline's weights if there is one."""
    settings = settings_file(folder, BASELINE).read_bytes()
    return Trained.model_validate_json(settings), read_tensors(folder, BASELINE)


def write_trained(folder: Path, system: System, spec: ModelSpec, encoder: Encoder | None) -> None:
    submitted = system.model
    design = None
    if submitted.weights:
        stated = spec.model_dump(include={"architecture", "layers", "hidden", "fanout"})
        if submitted.rule.cutoff is not None and submitted.rule.score_class is not None:
            stated["score_class"] = system.classes[submitted.rule.score_class]
            stated["cutoff"] = submitted.rule.cutoff
        design = ModelSpec(**stated)
        write_tensors(folder, BASELINE, submitted.weights.state)
    features = len(system.training_graph.feature_names)
    write_record(folder, BASELINE, Trained(encoder=encoder, features=features, baseline=design))
