"""`audit sign`, and what `audit verify --trust` prints."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli.output import echo
from auditor.errors import InputError

if TYPE_CHECKING:
    from auditor.results.audit import Audit

FILE = click.Path(path_type=Path)
trust_option = click.option(
    "--trust",
    type=FILE,
    multiple=True,
    help="Fail unless a signature that chains to this certificate covers the folder.",
)


def _passphrase() -> str:
    if (stated := os.environ.get("AUDIT_KEY_PASSWORD")) is not None:
        return stated
    try:
        return click.prompt("Passphrase", hide_input=True, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise KeyboardInterrupt from None
        raise InputError("The key needs a passphrase. Set AUDIT_KEY_PASSWORD.") from None


def _show(results: "Audit") -> None:
    from auditor.report.tasks import report_of

    text = report_of(results).page(results).text
    echo(f"You are signing audit {results.audit_id}: {results.about.title}", err=True)
    echo(f"{text.opinion}. {text.decision}", err=True)


@click.command()
@click.argument("folder", type=FILE)
@click.option("--key", type=FILE, help="Your private key, as PEM or DER.")
@click.option("--cert", type=FILE, help="Its certificate, with any intermediate ones.")
@click.option("--pkcs12", type=FILE, help="A .p12 or .pfx file, in place of --key and --cert.")
@click.option("--name", required=True, help="Who signs.")
@click.option("--role", required=True, help="In what capacity, such as Compliance.")
@click.option(
    "--decision", type=click.Choice(["approve", "conditions", "defer", "reject"]), required=True
)
@click.option("--conditions", help="The conditions, if they are not the report's actions.")
def sign(
    folder: Path,
    key: Path | None,
    cert: Path | None,
    pkcs12: Path | None,
    name: str,
    role: str,
    decision: str,
    conditions: str | None,
) -> None:
    """Verify FOLDER, then add your signature to its report.signed.pdf."""
    if (bool(key), bool(cert)) != (not pkcs12, not pkcs12):
        raise InputError("Give both --key and --cert, or else --pkcs12 alone.")
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if not name.strip() or not role.strip():
        raise InputError("--name and --role cannot be blank.")
    if conditions and decision != "conditions":
        raise InputError("--conditions goes with --decision conditions.")
    from auditor.signing import signatures
    from auditor.signing.certificates import Credentials

    credentials = Credentials(key, cert, pkcs12, _passphrase)
    statement = signatures.Statement(name, role, decision, conditions)
    signed = signatures.sign(folder, credentials, statement, _show)
    click.echo(f"{signatures.DECISIONS[decision]}. Your signature is in {signed}")


def check_trust(folder: Path, trust: tuple[Path, ...]) -> None:
    """Prints each signature of a verified folder, or fails unless a trusted one covers it."""
    from auditor.signing import signatures

    if trust:
        for signature in signatures.trusted_signatures(folder, list(trust)):
            click.echo(signature)
    elif (folder / signatures.SIGNED).exists():
        click.echo(f"The signatures in {signatures.SIGNED} were not checked: give --trust CERT.")
