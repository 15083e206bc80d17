"""`audit init`: an example, or a draft spec for a user's own files."""

from pathlib import Path

import click

from auditor.errors import InputError

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("folder", type=PATH)
@click.option("--example", is_flag=True, help="Write a synthetic example that is ready to run.")
@click.option("--nodes", type=PATH, help="Your node table.")
@click.option("--edges", type=PATH, help="Your edge table.")
def init(folder: Path, example: bool, nodes: Path | None, edges: Path | None) -> None:
    """Write FOLDER/spec.yaml: an example, or a draft for your own files."""
    from auditor.graph.draft import draft
    from auditor.graph.example import example_files

    if nodes and edges and not example:
        files = {"spec.yaml": draft(folder, nodes, edges)}
    elif example and not nodes and not edges:
        files = example_files()
    else:
        raise InputError("Give either --example, or both --nodes and --edges.")
    for name, text in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise InputError(f"{folder / name} already exists. Move it, or use another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    click.echo(
        f"Wrote {', '.join(files)}. Next: audit {'run' if example else 'check'}"
        f" {folder / 'spec.yaml'}"
    )
