"""A signature covers one folder, for one certificate, and needs no network."""

import datetime
import hashlib
import io
import json
import shutil
import socket
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.pdf_utils import generic

import auditor
from auditor.errors import CheckFailed
from auditor.signing.signatures import SIGNED, trusted_signatures
from tests.report.verapdf import valid_as
from tests.support import MEASURE_ONLY, Files, audit

pytestmark = pytest.mark.xdist_group("signing")
SHORT = """{% extends "base.html" %}{% block body %}
{% include "front_page.html" %}{% set section = sections.actions %}
{% include "actions.html" %}{% endblock %}"""
PEM = serialization.Encoding.PEM


class Holder:
    """A key and its certificate, in files. With no issuer, it is its own."""

    def __init__(
        self,
        folder,
        name,
        issuer=None,
        days=30,
        revocation_list=None,
        start=-10,
        uses=(),
        issues=None,
    ):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        now = datetime.datetime.now(datetime.UTC)
        draft = x509.CertificateBuilder(
            issuer_name=(issuer or self).subject,
            subject_name=self.subject,
            public_key=self.private.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now + datetime.timedelta(days=start),
            not_valid_after=now + datetime.timedelta(days=days),
        )
        issues = issuer is None if issues is None else issues
        for extension in (x509.BasicConstraints(ca=issues, path_length=None), *uses):
            draft = draft.add_extension(extension, critical=True)
        if revocation_list:
            point = x509.DistributionPoint(
                [x509.UniformResourceIdentifier(revocation_list)], None, None, None
            )
            draft = draft.add_extension(x509.CRLDistributionPoints([point]), critical=False)
        self.certificate = draft.sign((issuer or self).private, hashes.SHA256())
        self.cert = folder / f"{name}.crt"
        self.cert.write_bytes(self.certificate.public_bytes(PEM))
        self.key = folder / f"{name}.key"
        self.lock(serialization.NoEncryption())

    def lock(self, encryption):
        self.key.write_bytes(
            self.private.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)
        )

    def sign(self, folder, role="Compliance", decision="approve", *more):
        said = ["--name", self.cert.stem, "--role", role, "--decision", decision]
        return audit("sign", folder, "--key", self.key, "--cert", self.cert, *said, *more)


@pytest.fixture(scope="module")
def unsigned(tmp_path_factory):
    """An audit whose report is page 1 and the sign-off, as checks take longer for each page."""
    files = Files(tmp_path_factory.mktemp("unsigned"))
    (files.folder / "short").mkdir()
    files.run(
        raw={"short/report.html": SHORT},
        report={"templates": "short"},
        pdf=True,
        model={"epochs": 20},
        **MEASURE_ONLY,
    )
    return files.out


@pytest.fixture
def folder(unsigned, tmp_path):
    return shutil.copytree(unsigned, tmp_path / "audit")


@pytest.fixture
def signer(tmp_path):
    return Holder(tmp_path, "First signer")


def contents(folder):
    return {
        file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def trusting(folder, holder):
    return audit("verify", folder, "--trust", holder.cert)


def test_signing_adds_one_file_and_the_folder_then_verifies(folder, signer):
    before = contents(folder)
    assert trusting(folder, signer).exit_code == 3
    assert signer.sign(folder).exit_code == 0
    after = contents(folder)
    assert [str(name) for name in after if after[name] != before.get(name)] == [SIGNED]
    checked = trusting(folder, signer)
    assert checked.exit_code == 0
    assert (
        "Signed by First signer" in checked.output and "Approved, as Compliance" in checked.output
    )
    plain = audit("verify", folder)
    assert plain.exit_code == 0 and "were not checked" in plain.output


def test_several_people_sign_in_turn_and_a_rejection_is_shown(folder, tmp_path, program):
    root = Holder(tmp_path, "Authority")
    first, second = (Holder(tmp_path, name, root) for name in ("First signer", "Second signer"))
    outsider = Holder(tmp_path, "Outsider")
    first.sign(folder, "Model owner", "conditions", "--conditions", "Retest in June")
    second.sign(folder, "Compliance", "reject")
    outsider.sign(folder)
    checked = trusting(folder, root)
    assert checked.exit_code == 0
    assert "Approved with conditions, as Model owner. Conditions: Retest in June" in checked.output
    assert "Rejected, as Compliance" in checked.output
    assert "in the name of Outsider is not from a trusted certificate" in checked.output
    assert valid_as(program("verapdf"), folder / SIGNED) == [["3a", "ua1"]]


def test_another_certificate_fails_even_under_the_same_name(folder, signer, tmp_path):
    signer.sign(folder)
    (tmp_path / "other").mkdir()
    checked = trusting(folder, Holder(tmp_path / "other", "First signer"))
    assert checked.exit_code == 3 and "not from a trusted certificate" in checked.stderr


def test_an_expired_certificate_fails(folder, tmp_path, monkeypatch):
    root = Holder(tmp_path, "Authority")
    with monkeypatch.context() as back_then:
        back_then.setattr("auditor.signing.certificates.why_it_cannot_sign", lambda _: None)
        Holder(tmp_path, "First signer", root, days=-1).sign(folder)
    checked = trusting(folder, root)
    assert checked.exit_code == 3 and "First signer expired on" in checked.stderr


def test_any_changed_file_fails_though_the_hashes_are_rewritten(folder, signer):
    signer.sign(folder)
    manifest = folder / "manifest.json"
    genuine = manifest.read_text()
    outputs = json.loads(genuine)["outputs"]
    assert {"report.pdf", "results.json", "evidence/predictions.csv"} <= set(outputs)
    for name, digest in outputs.items():
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content + b"\n")
        manifest.write_text(genuine.replace(digest, hashlib.sha256(content + b"\n").hexdigest()))
        assert trusting(folder, signer).exit_code == 3, name
        with pytest.raises(CheckFailed):  # the signature by itself would have caught it
            trusted_signatures(folder, [signer.cert])
        (folder / name).write_bytes(content)
    manifest.write_text(genuine)
    assert trusting(folder, signer).exit_code == 0


def test_a_rebuilt_folder_verifies_by_itself_but_not_under_the_old_signature(
    unsigned, folder, signer, tmp_path
):
    signer.sign(folder)
    rebuilt = tmp_path / "rebuilt"
    auditor.run(unsigned.parent / "spec.yaml", out=rebuilt)
    shutil.copy(folder / SIGNED, rebuilt)
    assert audit("verify", rebuilt).exit_code == 0
    checked = trusting(rebuilt, signer)
    assert checked.exit_code == 3 and "made for another manifest.json" in checked.stderr
    assert signer.sign(rebuilt).exit_code == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda pdf: pdf.replace(b"Rejected", b"Approved"),
        lambda pdf: pdf + b"\n% added later\n",
        lambda pdf: pdf[:-300],
    ],
)
def test_a_changed_signed_pdf_fails(folder, signer, change):
    signer.sign(folder, "Compliance", "reject")
    assert trusting(folder, signer).exit_code == 0
    genuine = (folder / SIGNED).read_bytes()
    assert change(genuine) != genuine
    (folder / SIGNED).write_bytes(change(genuine))
    assert trusting(folder, signer).exit_code == 3


def other_contents(writer, page):
    page["/Contents"] = writer.add_object(generic.StreamObject(stream_data=b""))


def emptied_contents(writer, page):
    place = page.raw_get("/Contents").reference
    writer.objects[(place.generation, place.idnum)] = generic.StreamObject(stream_data=b"")


def a_note_on_top(writer, page):
    note = generic.DictionaryObject({"/Subtype": generic.NameObject("/FreeText")})
    page["/Annots"].append(writer.add_object(note))


def another_decision(writer, page):
    signature = writer.root["/AcroForm"]["/Fields"][0]["/V"]
    signature["/Reason"] = generic.TextStringObject(
        signature["/Reason"].replace("Rejected", "Approved")
    )
    writer.update_container(signature)


def no_edit(writer, page):
    pass


@pytest.mark.filterwarnings("ignore:DSA is deprecated")
@pytest.mark.parametrize(
    "edit", [no_edit, other_contents, emptied_contents, a_note_on_top, another_decision]
)
def test_a_later_signer_cannot_change_what_an_earlier_one_signed(folder, signer, tmp_path, edit):
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import signers

    signer.sign(folder, "Compliance", "reject")
    writer = IncrementalPdfFileWriter(io.BytesIO((folder / SIGNED).read_bytes()))
    page = writer.root["/Pages"]["/Kids"][0]
    edit(writer, page)
    writer.update_container(page)
    later = Holder(tmp_path, "Outsider")
    details = signers.PdfSignatureMetadata(field_name="Signature2")
    signed = signers.sign_pdf(writer, details, signers.SimpleSigner.load(later.key, later.cert))
    (folder / SIGNED).write_bytes(signed.getvalue())
    assert trusting(folder, signer).exit_code == (0 if edit is no_edit else 3)


def test_a_folder_that_does_not_verify_is_not_signed(folder, signer):
    (folder / "summary.md").write_text("Passes")
    assert signer.sign(folder).exit_code == 3
    assert not (folder / SIGNED).exists()


def test_no_connection_is_made_though_the_certificate_names_a_server(folder, tmp_path, monkeypatch):
    attempts = []
    for owner, name in (
        (socket.socket, "connect"),
        (socket.socket, "connect_ex"),
        (socket, "getaddrinfo"),
    ):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: attempts.append(arguments))
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        root = Holder(tmp_path, "Authority")
        address = f"http://127.0.0.1:{server.getsockname()[1]}/revoked.crl"
        assert (
            Holder(tmp_path, "First signer", root, revocation_list=address).sign(folder).exit_code
            == 0
        )
        assert trusting(folder, root).exit_code == 0
    assert attempts == []


def test_a_passphrase_comes_from_the_environment(folder, signer, tmp_path, monkeypatch):
    encryption = serialization.BestAvailableEncryption(b"open sesame")
    signer.lock(encryption)
    bundle = tmp_path / "signer.p12"
    bundle.write_bytes(
        pkcs12.serialize_key_and_certificates(
            b"", signer.private, signer.certificate, None, encryption
        )
    )
    monkeypatch.setenv("AUDIT_KEY_PASSWORD", "wrong")
    refused = signer.sign(folder)
    assert refused.exit_code == 2 and "the passphrase is wrong" in refused.stderr
    monkeypatch.setenv("AUDIT_KEY_PASSWORD", "open sesame")
    assert signer.sign(folder).exit_code == 0
    said = ["--name", "First signer", "--role", "Auditor", "--decision", "approve"]
    assert audit("sign", folder, "--pkcs12", bundle, *said).exit_code == 0
    assert trusting(folder, signer).output.count("Signed by") == 2


def test_the_wrong_files_are_named(folder, signer, tmp_path):
    other = Holder(tmp_path, "Other")
    signer.cert, other.key = other.cert, other.cert
    assert "is not the certificate of this key" in signer.sign(folder).stderr
    assert "holds no private key" in other.sign(folder).stderr
    assert "holds no certificate" in audit("verify", folder, "--trust", signer.key).stderr


ENCRYPTION_ONLY = x509.KeyUsage(False, False, True, False, False, False, False, False, False)
TLS_ONLY = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"days": -1}, "expired on"),
        ({"start": 2}, "is not valid until"),
        ({"uses": [ENCRYPTION_ONLY]}, "may not sign"),
        ({"uses": [TLS_ONLY]}, "such as TLS"),
    ],
)
def test_an_unfit_certificate_neither_signs_nor_verifies(
    folder, tmp_path, monkeypatch, options, cause
):
    holder = Holder(tmp_path, "Unfit", **options)
    refused = holder.sign(folder)
    assert refused.exit_code == 2 and cause in refused.stderr
    with monkeypatch.context() as unchecked:
        unchecked.setattr("auditor.signing.certificates.why_it_cannot_sign", lambda _: None)
        assert holder.sign(folder).exit_code == 0
    checked = trusting(folder, holder)
    assert checked.exit_code == 3 and cause in checked.stderr


@pytest.mark.parametrize("options", [{"days": -1}, {"issues": False}])
def test_an_anchor_vouches_for_others_only_while_it_may_issue(folder, tmp_path, options):
    root = Holder(tmp_path, "Root", **options)
    holder = Holder(tmp_path, "Issued", root)
    assert holder.sign(folder).exit_code == 0
    assert (trusting(folder, root).exit_code, trusting(folder, holder).exit_code) == (3, 0)


def test_an_audit_that_is_replaced_during_the_passphrase_is_not_signed(folder, signer, monkeypatch):
    def passphrase():
        manifest = folder / "manifest.json"
        manifest.write_bytes(manifest.read_bytes() + b"\n")
        return "secret"

    signer.lock(serialization.BestAvailableEncryption(b"secret"))
    monkeypatch.setattr("auditor.cli.signing._passphrase", passphrase)
    refused = signer.sign(folder)
    audit_id = json.loads((folder / "manifest.json").read_bytes())["audit_id"]
    assert refused.stderr.startswith(f"You are signing audit {audit_id}")
    assert "replaced while you were signing" in refused.stderr and not (folder / SIGNED).exists()


def test_a_pkcs12_file_with_no_key_is_named_as_that(folder, signer, tmp_path):
    plain = serialization.NoEncryption()
    content = pkcs12.serialize_key_and_certificates(b"a", None, signer.certificate, None, plain)
    (tmp_path / "a.p12").write_bytes(content)
    said = ["--name", "A", "--role", "B", "--decision", "approve"]
    assert (
        "holds no private key"
        in audit("sign", folder, "--pkcs12", tmp_path / "a.p12", *said).stderr
    )


def test_an_rsa_pss_key_signs(folder, signer):
    request = ["openssl", "req", "-x509", "-newkey", "rsa-pss", "-nodes", "-subj", "/CN=PSS"]
    subprocess.run([*request, "-keyout", signer.key, "-out", signer.cert], check=True)
    signed = signer.sign(folder)
    assert signed.exit_code == 0, signed.output
    assert trusting(folder, signer).exit_code == 0
