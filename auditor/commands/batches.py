"""The audited spec as the spec of a new batch, for those who give the data and nothing else."""

from typing import Any

from auditor.errors import InputError
from auditor.results.audit import Audit
from auditor.spec.data import FOR_EDGE_TABLE, FOR_NODE_TABLE
from auditor.spec.frames import is_frame
from auditor.spec.schema import Spec

OF_CODE = ("factory", "command", "weights", "files", "arguments")
OF_RECORDS = ("predictions", "recommendations", "embeddings")
OF_COLUMNS = ("score", "decision", "score_scale", "by_score_alone")
OF_SOURCE = ("nodes", "edges", "file", "dataset", "root")
OF_TABLES = (*FOR_NODE_TABLE, *FOR_EDGE_TABLE, "rename", "recode", "where", "encoding", "decimal")


def model_spec(results: Audit, module: Any) -> Spec:
    """Returns a spec with the audited model, and only so much of the data as tells the task."""
    data = results.provenance.spec["data"]
    kept = {key: data[key] for key in ("recommend",) if key in data}
    return Spec.model_validate({"data": kept, "model": _model(results, module)})


def batch_spec(results: Audit, module: Any, data: Any, edges: Any, outputs: Any) -> dict[str, Any]:
    """Returns the audited spec's values for its data and its model, with this batch in them."""
    audited = results.provenance.spec["data"]
    section = _without(audited, OF_SOURCE)
    if is_frame(data) or isinstance(data, dict):
        if "nodes" not in audited:
            raise InputError("This audit was of a graph, and not of tables. Give a PyG graph.")
        section["nodes"] = _tables(audited["nodes"], data, "data")
        if "edges" in audited and (edges is not None or results.access != "recorded"):
            section["edges"] = _tables(audited["edges"], edges, "edges")
    elif not hasattr(data, "stores"):
        raise InputError(f"data must be a data frame or a PyG graph, not a {type(data).__name__}.")
    elif edges is not None:
        raise InputError("edges goes with a table of nodes. A PyG graph holds its own.")
    elif "nodes" in audited:
        section = _without(section, OF_TABLES)
    model = _model(results, module)
    if key := next((each for each in OF_RECORDS if each in model), None):
        scored = data.get(audited.get("scored")) if isinstance(data, dict) else data
        model[key] = scored if outputs is None and key == "predictions" else outputs
        if not (is_frame(model[key]) or isinstance(model[key], dict)):
            raise InputError(f"The audit was of recorded {key}. Give this batch’s as `outputs`.")
        if "cutoff" in model and model.get("decision", "") not in map(str, model[key]):
            model.pop("decision", None)  # nothing has been decided yet
    return {"data": section, "model": model}


def _model(results: Audit, module: Any) -> dict[str, Any]:
    """The audited section, less what a module replaces, and the records that only checked it."""
    model = dict(results.provenance.spec.get("model", {}))
    if module is not None and "preprocess" not in model:
        model = _without(model, OF_CODE)
    if module is not None or results.access != "recorded":
        model = _without(model, (*OF_RECORDS, *(() if "command" in model else OF_COLUMNS)))
    return model


def _tables(audited: Any, given: Any, argument: str) -> Any:
    """The audited file or types, with frames in place of their files."""
    if isinstance(audited, str):
        if not is_frame(given):
            raise InputError(f"{argument} must be a data frame, with the columns of {audited}.")
        return given
    if not isinstance(given, dict) or given.keys() != audited.keys():
        raise InputError(f"{argument} must map each of {', '.join(audited)} to its data frame.")
    return {name: own | {"file": given[name]} for name, own in audited.items()}


def _without(section: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in keys}
