"""The remedy/ folder: records as JSON, each with its tensors as safetensors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from auditor.errors import InputError, suggestion
from auditor.remedies.candidate import Candidate
from auditor.remedies.remedy import Remedy
from auditor.results.record import Record
from auditor.results.remedies import FURTHER, NO_REMEDY

SIGNATURE = "signature"


def settings_file(folder: Path, name: str) -> Path:
    return folder / "remedy" / f"{name}.json"


def write_record(folder: Path, name: str, record: Record, *, whole: bool = False) -> None:
    """Writes NAME.json, with every field if it is to be `whole`, or else those that were set."""
    text = record.model_dump_json(indent=1, exclude={"tensors"}, exclude_unset=not whole)
    settings_file(folder, name).write_text(text + "\n", encoding="utf-8")


def write_tensors(folder: Path, name: str, tensors: dict[str, np.ndarray]) -> None:
    """Writes NAME.safetensors, if there are any."""
    if tensors:
        contiguous = {key: np.array(array, order="C") for key, array in tensors.items()}
        settings_file(folder, name).with_suffix(".safetensors").write_bytes(save(contiguous))


def read_tensors(folder: Path, name: str) -> dict[str, np.ndarray]:
    file = settings_file(folder, name).with_suffix(".safetensors")
    return load_file(file) if file.exists() else {}


def read_candidate(folder: Path, remedies: Mapping[str, Remedy], name: str) -> Candidate | None:
    """Returns the saved candidate of one remedy, or None for `none`."""
    if name == NO_REMEDY:
        return None
    saved = [each for each in (*remedies, *FURTHER) if settings_file(folder, each).exists()]
    if name not in saved:
        advice = suggestion(name, [*saved, NO_REMEDY])
        raise InputError(f"This audit did not try the remedy {name!r}. {advice}")
    settings = json.loads(settings_file(folder, name).read_bytes())
    return remedies[settings.get("remedy") or name].candidate(
        **settings, tensors=read_tensors(folder, name)
    )


def write_state(file: Path, state: dict[str, np.ndarray]) -> None:
    """Writes weights that PyG's own classes can load."""
    import torch

    with file.open("wb") as content:
        torch.save({name: torch.tensor(array) for name, array in state.items()}, content)


def read_state(file: Path) -> dict[str, np.ndarray]:
    import torch

    return {name: each.numpy() for name, each in torch.load(file, weights_only=True).items()}
