"""A spec for new data, made to read it as the audited spec did: everything goes by name."""

from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.remedies.candidate import Candidate
from auditor.results.audit import Audit
from auditor.spec.data import DataSpec, LinkTypeSpec
from auditor.spec.loader import Request
from auditor.spec.model import ModelSpec
from auditor.tables.column import same_value
from auditor.tasks.signature import InputSignature

FOR_DECIDING = ("score_class", "cutoff", "classes", "fanout")
FOR_MODULES = ("output", "output_key", "relations")


def as_audited(
    request: Request, results: Audit, signature: InputSignature, candidate: Candidate | None
) -> Request:
    """Returns the request with the audit's order of types and features, and its decision rule.

    Beside recorded outputs, features are read only if the remedy's `candidate` reads them.
    """
    is_recorded = request.spec.model.outputs_only and request.module is None
    if is_recorded and not (candidate and candidate.reads_features):
        unread: dict[str, list[str]] = {name: [] for name in ("", *request.spec.data.node_types)}
        signature = signature.model_copy(update={"features": unread})
    audited = results.provenance.spec
    request = with_audited_names(request, results)
    data = request.spec.data
    model = _model(request.spec.model, audited.get("model", {}), results)
    if isinstance(data.nodes, dict) and isinstance(audited["data"].get("nodes"), dict):
        data = _typed(data, audited["data"], signature, model)
        if results.format_version < 3:  # it passed them in the data's order
            model = model.model_copy(update={"relations": list(data.edges or ())})
    elif isinstance(data.nodes, str):
        data = _plain(data, audited["data"], signature, model)
    update: dict[str, Any] = {"repeated_links": "keep" if signature.keeps_repeats else "merge"}
    if getattr(results.scope, "as_it_stood", False):
        update = {
            name: audited["data"].get(name) for name in ("repeated_links", "time", "decided_at")
        }
        update |= {name: getattr(data, name) for name in data.filled("time", "decided_at")}
    if data.directed is None:
        update["directed"] = audited["data"].get("directed")
    if data.recommend and "where" not in data.model_fields_set:  # it picks links, and not rows
        update["where"] = audited["data"].get("where", {})
    return replace(request, as_audited=True).changed(
        data=data.model_copy(update=update), model=model
    )


def with_audited_names(request: Request, results: Audit) -> Request:
    """Returns the request with the audit's `rename` and `recode`, where it has none of its own.

    A recoding that swaps values is left out, as nothing shows whether later data has had it.
    """
    audited = results.provenance.spec["data"]
    recode = {
        name: values
        for name, values in audited.get("recode", {}).items()
        if not set(map(same_value, values)) & set(map(same_value, values.values()))
    }
    data = request.spec.data
    update = {"rename": data.rename or audited.get("rename", {}), "recode": recode | data.recode}
    return replace(request, is_batch=True).changed(data=data.model_copy(update=update))


def with_audited_features(request: Request, signature: InputSignature) -> Request:
    """Returns the request for a log, with the features that the audit read of one."""
    update = _features("", {}, signature, request.spec.model)
    return request.changed(data=request.spec.data.model_copy(update=update))


def _model(model: ModelSpec, audited: dict[str, Any], results: Audit) -> ModelSpec:
    update = {}
    for name in (*FOR_DECIDING, *(() if model.command or model.predictions else FOR_MODULES)):
        default = ModelSpec.model_fields[name].default
        was = audited.get(name, default)
        now = getattr(model, name)
        if now == default and was != default:
            update[name] = was
        elif _values(now) != _values(was) and (was != default or name == "cutoff"):
            raise InputError(
                f"model.{name} is {now}, and was {was or 'not set'} in audit {results.audit_id}."
                " The remedy was fitted to that, so leave the key out."
            )
    return model.model_copy(update=update)


def _values(stated: Any) -> list[str]:
    return [same_value(str(each)) for each in (stated if isinstance(stated, list) else [stated])]


def _features(
    node_type: str, audited: dict[str, Any], signature: InputSignature, model: ModelSpec
) -> dict[str, Any]:
    """The keys that give a type the audited columns. A team's own code picks them by itself."""
    names = signature.features.get(node_type, audited.get("features"))
    if names is None or model.preprocess or model.command:
        return {}
    return {"features": names, "exclude": []}


def _plain(
    data: DataSpec, audited: dict[str, Any], signature: InputSignature, model: ModelSpec
) -> DataSpec:
    from_tables = "nodes" in audited
    update = _features("", audited, signature, model) if from_tables else {}
    own = signature.links.get("")
    ends = own.ends if own else [audited.get("source"), audited.get("target")]
    if data.source and [data.target, data.source] == ends:
        update |= {"source": data.target, "target": data.source}
    if data.edges and from_tables:
        update["weight"] = audited.get("weight") and (data.weight or audited["weight"])
        update["edge_features"] = own.features if own else audited.get("edge_features", [])
    return data.model_copy(update=update)


def _typed(
    data: DataSpec, audited: dict[str, Any], signature: InputSignature, model: ModelSpec
) -> DataSpec:
    assert isinstance(data.edges, dict)
    for key, now in (("nodes", data.nodes or {}), ("edges", data.edges)):
        if odd := sorted(set(now) ^ set(audited[key])):
            raise InputError(
                f"data.{key} {'has' if odd[0] in now else 'lacks'} {odd[0]!r}, and the audited"
                f" types are {', '.join(audited[key])}."
            )
    for key in ("scored", "recommend"):
        if getattr(data, key) != audited.get(key):
            raise InputError(f"data.{key} was {audited.get(key)!r} in the audit.")
    nodes = {
        name: data.node_types[name].model_copy(
            update=_features(name, was, signature, model) | _time(data.node_types[name].time, was)
        )
        for name, was in audited["nodes"].items()
    }
    edges = {}
    for name, was in audited["edges"].items():
        features = signature.links[name].features if signature.links else was.get("features", [])
        update = {"features": features, "reverse": was.get("reverse")}
        update |= _time(data.edges[name].time, was)
        edges[name] = data.edges[name].model_copy(
            update=update | _ends(name, data.edges[name], was)
        )
    keep = audited.get("keep_links", [])
    return data.model_copy(update={"nodes": nodes, "edges": edges, "keep_links": keep})


def _time(stated: str | None, audited: dict[str, Any]) -> dict[str, Any]:
    return {"time": stated or audited.get("time")}


def _ends(name: str, link: LinkTypeSpec, audited: dict[str, Any]) -> dict[str, str]:
    """The keys that turn a link the audited way round, by its ends' types or else their columns."""
    was = [audited["source"], audited["target"]]
    now = [link.source, link.target]
    types_were, types_are = ([end.partition(".")[0] for end in ends] for ends in (was, now))
    if sorted(types_were) != sorted(types_are):
        raise InputError(f"data.edges.{name} joined {' to '.join(types_were)} in the audit.")
    turned = types_were != types_are or now == was[::-1]
    return {"source": link.target, "target": link.source} if turned else {}
