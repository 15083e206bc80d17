"""Reading a signer's key and certificates, and what a certificate may be used for."""

import contextlib
import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.errors import InputError

SIGNING_USES = {"digital_signature", "non_repudiation"}
# Any purpose, email, and signing documents as RFC 9336, Microsoft and Adobe each write it.
SIGNING_PURPOSES = {
    *("2.5.29.37.0", "1.3.6.1.5.5.7.3.4", "1.3.6.1.5.5.7.3.36"),
    *("1.3.6.1.4.1.311.10.3.12", "1.2.840.113583.1.1.5"),
}


@dataclass(frozen=True)
class Credentials:
    """A key with its certificate, or one PKCS#12 file. `passphrase` is asked only if needed."""

    key: Path | None
    certificate: Path | None
    pkcs12: Path | None
    passphrase: Callable[[], str]


def why_not_current(certificate: Any) -> str | None:
    """Returns why a certificate is not valid today, if it is not."""
    now = datetime.datetime.now(datetime.UTC)
    if now < certificate.not_valid_before:
        return f"is not valid until {certificate.not_valid_before:%Y-%m-%d}"
    if now > certificate.not_valid_after:
        return f"expired on {certificate.not_valid_after:%Y-%m-%d}"
    return None


def why_it_cannot_sign(certificate: Any) -> str | None:
    """Returns why a certificate cannot stand behind a signature today, if it cannot."""
    uses = certificate.key_usage_value
    purposes = certificate.extended_key_usage_value
    if uses is not None and not SIGNING_USES & uses.native:
        return "is for a key that may not sign"
    if purposes is not None and not SIGNING_PURPOSES & {each.dotted for each in purposes}:
        return "is for other purposes than signing documents, such as TLS"
    return why_not_current(certificate)


def vouches_for(anchor: Any, signer: Any) -> bool:
    """Returns whether a trusted certificate counts: as the signer's own, or as a valid issuer."""
    uses = anchor.key_usage_value
    may_issue = bool(anchor.ca) and (uses is None or "key_cert_sign" in uses.native)
    return not why_not_current(anchor) and (may_issue or anchor.dump() == signer.dump())


def _read(file: Path, option: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{option} {file}: {error.strerror}.") from None


def read_certificates(file: Path, option: str) -> list[Any]:
    """Returns the certificates in a file."""
    from pyhanko.keys import load_certs_from_pemder_data

    try:
        found = [each for each in load_certs_from_pemder_data(_read(file, option)) if each.native]
    except (ValueError, TypeError):
        found = []
    if not found:
        raise InputError(f"{option} {file} holds no certificate in PEM or DER form.")
    return found


def _unlocked(
    load: Callable[[bytes, bytes | None], Any], file: Path, option: str, ask: Callable[[], str]
) -> Any:
    """Returns what `load` makes of a file, asking for a passphrase only if it may need one."""
    content = _read(file, option)
    with contextlib.suppress(ValueError, TypeError):
        return load(content, None)
    if option == "--key" and content.lstrip()[:1] != b"\x30" and b"ENCRYPTED" not in content:
        raise InputError(f"{option} {file} holds no private key in PEM or DER form.")
    try:
        return load(content, ask().encode())
    except (ValueError, TypeError):
        raise InputError(f"{option} {file}: the passphrase is wrong, or it is no key.") from None


def signer_of(credentials: Credentials) -> Any:
    """Returns pyHanko's signer for a key whose certificate may sign today."""
    from pyhanko.sign.signers import SimpleSigner
    from pyhanko_certvalidator.registry import SimpleCertificateStore

    key, chain = _key_and_chain(credentials)
    given = credentials.pkcs12 or credentials.certificate
    own = next((each for each in chain if _is_of(each, key)), None)
    if own is None:
        raise InputError(f"{given} is not the certificate of this key.")
    if fault := why_it_cannot_sign(own):
        raise InputError(f"The certificate in {given} {fault}.")
    return SimpleSigner(own, key, SimpleCertificateStore.from_certs(chain), _mechanism(own))


def _mechanism(certificate: Any) -> Any:
    """pyHanko works out every mechanism but that of a key which is for RSA-PSS alone."""
    from asn1crypto.algos import SignedDigestAlgorithm
    from pyhanko.sign.general import optimal_pss_params

    if certificate.public_key.algorithm != "rsassa_pss":
        return None
    fixed = certificate.public_key["algorithm"]["parameters"]
    parameters = fixed if fixed.native else optimal_pss_params(certificate, "sha256")
    return SignedDigestAlgorithm({"algorithm": "rsassa_pss", "parameters": parameters})


def _key_and_chain(credentials: Credentials) -> tuple[Any, list[Any]]:
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import pkcs12
    from pyhanko.keys import load_certs_from_pemder_data, load_private_key_from_pemder_data

    ask = credentials.passphrase
    if not credentials.pkcs12:
        assert credentials.key and credentials.certificate
        chain = read_certificates(credentials.certificate, "--cert")
        return _unlocked(load_private_key_from_pemder_data, credentials.key, "--key", ask), chain
    key, own, others = _unlocked(
        pkcs12.load_key_and_certificates, credentials.pkcs12, "--pkcs12", ask
    )
    if key is None or own is None:
        lacking = "private key" if key is None else "certificate for its key"
        raise InputError(f"--pkcs12 {credentials.pkcs12} holds no {lacking}. Export it with one.")
    pem = serialization.Encoding.PEM
    plain = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    chain = list(
        load_certs_from_pemder_data(b"".join(each.public_bytes(pem) for each in (own, *others)))
    )
    return load_private_key_from_pemder_data(plain, None), chain


def _is_of(certificate: Any, key: Any) -> bool:
    from cryptography.hazmat.primitives import serialization

    public = serialization.load_der_private_key(key.dump(), None).public_key()
    theirs = serialization.load_der_public_key(certificate.public_key.dump())
    form = (serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return theirs.public_bytes(*form) == public.public_bytes(*form)
