"""Checking, before `audit apply` decides anything, that the data and the model are as audited."""

import warnings
from pathlib import Path

from auditor.errors import InputError
from auditor.folder.digests import input_digest, sha256
from auditor.graph.features import columns_of
from auditor.graph.source import Source
from auditor.models.probe import Probe
from auditor.population.groups import banded_numbers
from auditor.results.audit import Audit
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.tables.column import Column
from auditor.tables.ranges import ColumnRange
from auditor.tasks.signature import (
    MATRIX,
    InputSignature,
    feature_names,
    group_columns,
    matrix_values,
    row_digest,
)

ANOTHER_MODEL = "The remedy was fitted to the audited model, so audit this one first."
MODEL_FILES = ("model.factory", "model.preprocess", "model.weights", "model.files")
UNPROBED = ("model.preprocess", "model.files")  # what a module's probe does not go through


def check_data(source: Source, signature: InputSignature, request: Request) -> None:
    """Refuses columns that are not the audited ones, and warns of drift in them."""
    by_type = {nodes.type: nodes for nodes in source.nodes}
    if request.spec.model.preprocess:
        for each in signature.preprocessed_columns:
            table = by_type[each.node_type].table
            if each.name in table.names:  # or else their function did without it
                each.check(table.column(each.name, "model.preprocess"), as_spelled=True)
        _check_made_features(feature_names(source), signature)
    for node_type, digest in signature.row_order.items():
        if node_type in by_type and row_digest(by_type[node_type]) != digest:
            raise InputError(
                f"{by_type[node_type].table.file} does not have the audited rows in their order,"
                " and the module has an embedding for each of those rows."
            )
    if (own := signature.links.get("")) and source.listed and source.links.directed:
        listed = source.listed[0]
        if listed.columns == own.ends[::-1] and listed.table.named:
            raise InputError(
                f"{listed.table.file}: the audited links ran from {own.ends[0]!r} to"
                f" {own.ends[1]!r}. Name those as data.source and data.target."
            )
    for nodes in source.nodes:
        ranges = {each.name: each for each in signature.columns if each.node_type == nodes.type}
        if isinstance(nodes.features, list):
            for column in nodes.stored.columns if nodes.stored else columns_of(nodes):
                if column.name in ranges:
                    ranges[column.name].check(column)
        elif whole := ranges.get(MATRIX):
            where = f"The matrix of features in {nodes.table.file}"
            whole.check_numbers(matrix_values(nodes, 2**15), where)


def checked_groups(
    source: Source, groups: list[GroupSpec], signature: InputSignature, results: Audit
) -> list[GroupSpec]:
    """Refuses columns of groups that are not the audited ones, whatever the groups are made by.

    A few values that the audit never saw are no fault. In the groups returned, they are unknown.
    """
    ranges = {(each.node_type, each.name): each for each in signature.group_columns}
    checked = []
    for group in groups:
        unknown = list(group.unknown)
        for node_type, column, _ in group_columns(source, group):
            audited = ranges.get((node_type, column.name)) or _by_profile(column, group, results)
            if audited and audited.categories is None:
                audited.check_numbers(banded_numbers(column, group), column.place)
            elif audited:
                unknown += audited.strays_among_groups(column, group.unknown)
        checked.append(group.model_copy(update={"unknown": unknown}))
    return checked


def _by_profile(column: Column, group: GroupSpec, results: Audit) -> ColumnRange | None:
    """Formats 2 and 3 kept a column's values only where those are the groups themselves."""
    if len(group.by) > 1 or group.bands:
        return None
    for each in getattr(results.scope, "groupings", []):
        if each.grouping == column.name and (each.values or not group.protected):
            names = each.values or [own.group for own in each.groups]
            blank = each.unknown / (each.unknown + sum(own.size for own in each.groups))
            return ColumnRange(name=column.name, categories=names, blank=blank)
    return None


def _check_made_features(made: dict[str, list[str]], signature: InputSignature) -> None:
    for node_type, names in signature.features.items():
        if made.get(node_type, names) != names:
            odd = sorted(set(made[node_type]) ^ set(names))
            problem = f"differ in {odd[0]!r}" if odd else "are in another order"
            raise InputError(f"model.preprocess: its columns and the audited ones {problem}.")


def check_model(
    request: Request,
    results: Audit,
    code_files: list[Path],
    probes: tuple[Probe | None, Probe | None] = (None, None),
) -> None:
    """Refuses a model that is not the audited one: by its `probes`, then and now, or its files."""
    model = request.spec.model
    audited = results.provenance.spec.get("model", {})
    then, now = probes
    if bool(model.command) != ("command" in audited):
        raise InputError(
            f"Only one of this model and the audited one is a command. {ANOTHER_MODEL}"
        )
    if then and not (now and then.matches(now)):
        raise InputError(
            "The model does not answer a synthetic probe as the audited one did: its weights, code"
            f" or arguments differ. {ANOTHER_MODEL}"
        )
    changed = _changed_files(request, results, code_files)
    if model.factory and model.arguments != audited.get("arguments", {}):
        changed.append("model.arguments")
    if model.command[1:] != audited.get("command", [])[1:]:
        changed.append("model.command")
    in_memory = not (model.command or (model.factory and "factory" in audited))
    if in_memory:
        changed = []
    if doubtful := [key for key in changed if not then or key.startswith(UNPROBED)]:
        raise InputError(f"{doubtful[0]} is not as it was audited. {ANOTHER_MODEL}")
    if changed:
        message = f"{changed[0]} is not as it was audited, but the model answers a probe as it did."
        warnings.warn(message, stacklevel=1)
    elif in_memory and not then:
        warnings.warn("Nothing could check that this is the audited model.", stacklevel=1)


def _changed_files(request: Request, results: Audit, code_files: list[Path]) -> list[str]:
    """The keys or names of the model's files that differ from the audited ones, or are gone."""
    inputs = results.provenance.inputs
    then = {each.key: each.sha256 for each in inputs if each.key.startswith(MODEL_FILES)}
    now = {
        key: input_digest(request.path(written))
        for key, written in request.inputs().items()
        if key.startswith(MODEL_FILES)
    }
    changed = [key for key in then | now if then.get(key) != now.get(key)]
    digests = {each.sha256 for each in inputs}
    return changed + [file.name for file in code_files if sha256(file) not in digests]
