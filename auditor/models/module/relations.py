"""The relations that a typed module was built for, set against those that the data gives it."""

import re
from collections.abc import Callable

import torch
from torch_geometric.nn import HANConv, HeteroConv, HGTConv

from auditor.errors import InputError, ModelError, suggestion
from auditor.graph.schema import Relation, Schema
from auditor.graph.source import Source
from auditor.readers.from_typed_tables import with_reverses
from auditor.spec.data import DataSpec


def built_for(module: torch.nn.Module) -> list[Relation]:
    """Returns the relations that its layers name, in their order, or none if they name none."""
    found: list[tuple[str, str, str]] = []
    for layer in module.modules():
        if isinstance(layer, HGTConv):
            found = [*layer.edge_types, *found]  # of all the layers, only this one needs its order
        elif isinstance(layer, HANConv):
            found += layer.metadata[1]
        elif isinstance(layer, HeteroConv):
            found += layer.convs.keys()
        elif isinstance(layer, torch.fx.GraphModule):  # `to_hetero` looks each one up by its key
            keys = (node.args[1] for node in layer.graph.nodes if node.target == "get")
            found += [key for key in keys if isinstance(key, tuple) and len(key) == 3]
    return list(dict.fromkeys(Relation(*key) for key in found))


def with_module_reverses(
    source: Source, spec: DataSpec, module: torch.nn.Module, run: Callable[[Source], object]
) -> Source:
    """Returns the source with a `rev_` relation for each link within one type that needs one.

    A module that names no relation in its layers shows that by failing when it is `run`.
    """
    schema = source.links.schema
    shared = {
        link.name: schema.relations[link.forwards].reversed()
        for link in schema.link_types
        if link.forwards == link.backwards and link.forwards in schema.model_relations
    }
    if source.links.directed or not shared:
        return source
    if own := built_for(module):
        wanted = {name for name, reverse in shared.items() if reverse in own}
    else:
        parts = {part for name in module.state_dict() for part in re.split(r"\.|__", name)}
        wanted = {name for name, reverse in shared.items() if reverse.name in parts}
        wanted = wanted or (set(shared) if _misses_a_reverse(source, run) else set())
    return with_reverses(source, spec, wanted) if wanted else source


def _misses_a_reverse(source: Source, run: Callable[[Source], object]) -> bool:
    try:
        run(source)
    except ModelError as error:
        return "KeyError" in str(error) and "'rev_" in str(error)
    return False


def passed_order(module: torch.nn.Module, schema: Schema, stated: list[str]) -> tuple[int, ...]:
    """Returns the positions of the relations that the module is given, in its own order.

    `stated` is `model.relations`. A relation that either side lacks is refused.
    """
    if not schema.typed:
        return ()
    own = built_for(module)
    if not own:
        return _stated_order(schema, stated)
    given = ", ".join(str(schema.relations[code]) for code in schema.model_relations)
    for relation in own:
        if relation not in schema.relations:
            raise InputError(
                f"The module reads the relation {relation}, and the data gives {given}. List it"
                " under data.edges by that name or, if it is a listed link’s way back, name it as"
                " that link’s `reverse`."
            )
    for link in schema.link_types:
        ways = (schema.relations[link.forwards], schema.relations[link.backwards])
        if link.removable and not set(ways) & set(own):
            raise InputError(
                f"The module does not read the relation {ways[0]}. If those links only lead to a"
                f" group, list {link.name} under data.keep_links. Otherwise leave them out."
            )
    read = tuple(map(schema.relations.index, own))
    if stated:  # HGTConv's answers depend on the order in which the owner's own code passes them
        return tuple(code for code in _stated_order(schema, stated) if code in read)
    return read


def _stated_order(schema: Schema, stated: list[str]) -> tuple[int, ...]:
    """Reverses that are not listed come last, in the order of their links, as in ToUndirected."""
    names = [relation.name for relation in schema.relations]
    if not stated:
        return tuple(schema.model_relations)
    for name in stated:
        if name not in names:
            raise InputError(f"model.relations: there is no {name!r}. {suggestion(name, names)}")
    order = [names.index(name) for name in stated]
    order += [schema.link_type_of(code).backwards for code in order]
    if absent := [names[code] for code in schema.model_relations if code not in order]:
        raise InputError(f"model.relations does not list {absent[0]!r}.")
    return tuple(dict.fromkeys(order))
