"""`audit init`: an example, or a draft spec for a user's own files."""

import pkgutil
from pathlib import Path

import click

from auditor.errors import InputError

PATH = click.Path(path_type=Path)
# Each function returns its files' text or bytes by name, and is imported only when it is asked for.
EXAMPLES = {
    "lending": "auditor.scaffold.example_lending:example_files",
    "payments": "auditor.scaffold.example_payments:payments_files",
    "fraud": "auditor.scaffold.example_fraud:fraud_files",
    "log": "auditor.scaffold.example_log:log_files",
    "pricing": "auditor.scaffold.example_pricing:pricing_files",
    "recommender": "auditor.scaffold.example_recommender:recommender_files",
}


@click.command()
@click.argument("folder", type=PATH)
@click.option("--example", is_flag=True, help="Write a synthetic example that is ready to run.")
@click.option("--kind", type=click.Choice(list(EXAMPLES)), help="Which example. Default: lending.")
@click.option("--nodes", type=PATH, help="Your node table.")
@click.option("--edges", type=PATH, help="Your edge table.")
@click.option("--tables", type=PATH, help="A folder of your tables, for a typed graph.")
def init(
    folder: Path,
    example: bool,
    kind: str | None,
    nodes: Path | None,
    edges: Path | None,
    tables: Path | None,
) -> None:
    """Write FOLDER/spec.yaml: an example, or a draft for your own files.

    With no option, the draft is for the tables that are in FOLDER.
    """
    from auditor.folder.access import Inputs
    from auditor.scaffold.draft import draft
    from auditor.scaffold.draft_typed import draft_typed

    asked = [example or kind, nodes or edges, tables]
    if (
        sum(map(bool, asked)) > 1
        or bool(nodes) != bool(edges)
        or not (any(asked) or folder.is_dir())
    ):
        raise InputError("Give either --example, or both --nodes and --edges, or --tables.")
    if example or kind:
        files = pkgutil.resolve_name(EXAMPLES[kind or "lending"])()
    elif nodes and edges:
        files = {"spec.yaml": draft(folder, nodes, edges)}
    else:
        files = {"spec.yaml": draft_typed(folder, tables or folder)}
    files = {name: e if isinstance(e, bytes) else e.encode() for name, e in files.items()}
    for name, content in files.items():
        Inputs(tuple(filter(None, [nodes, edges]))).check_apart(folder / name, "folder")
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(f"{folder / name} already exists. Move it, or use another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    next_command = "run" if example or kind else "check"
    command = (
        f"audit {next_command} {folder / 'spec.yaml'}{' --trust-code' * ('model.py' in files)}"
    )
    click.echo(f"Wrote {', '.join(files)}. Next: {command}")
