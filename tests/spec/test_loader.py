import json

import pytest

from auditor.errors import InputError
from auditor.spec.loader import load
from tests.support import audit, python

DATA = "data: {dataset: cora}\n"


@pytest.fixture
def read(tmp_path):
    def load_text(text):
        (tmp_path / "spec.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load(tmp_path / "spec.yaml").spec

    return load_text


def test_only_data_is_required(read):
    spec = read(DATA)
    assert [group.by for group in spec.groups] == [["degree"]]
    assert [(c.metric, c.limit) for c in spec.criteria] == [("equal_opportunity", 0.1)]
    assert (spec.mitigation.enabled, spec.alternatives.enabled) == (True, False)


def test_scalars_keep_their_spelling(read):
    spec = read(
        DATA + "title: 60:20:20\ngroups: [{by: country, protected: [NO, 010]}]\n"
        "mitigation: {max_accuracy_loss: 1e-3}\nseed: 010"
    )
    assert spec.title == "60:20:20"
    assert spec.groups[0].protected == ["NO", "010"]
    assert (spec.mitigation.max_accuracy_loss, spec.seed) == (0.001, 10)


def test_a_bom_and_crlf_change_nothing(read):
    text = DATA + "title: Prüfung\n"
    assert read(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()) == read(text)


def test_stages_switch_off_with_false(read):
    spec = read(DATA + "mitigation: false\nexplanations: no\nalternatives: true")
    enabled = (spec.mitigation.enabled, spec.explanations.enabled, spec.alternatives.enabled)
    assert enabled == (False, False, True)


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 10)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "modle: {}", "line 2: unknown key modle. Did you mean 'model'"),
        (DATA + "groups: [{by: degree, treshold: 2}]", "groups.0..treshold.*'threshold'"),
        (DATA + "seed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
        (DATA + "model: {layers: 4}", "model.layers is '4'"),
        (DATA + "model: {architecture: gnc}", "model.architecture.*'gcn'"),
        (DATA + "criteria: [{metric: impact_ratio, tolerance: 80}]", "tolerance is '80'"),
        (DATA + "criteria: [{metric: impact_ratio, tolerance: .nan}]", "tolerance"),
        (DATA + "about: {date: 01/02/2026}", "about.date"),
        (DATA + "report:\n  colour: #112233", "colour needs quotes"),
        (DATA + "version: 2", "version"),
        (DATA + "model: {cutoff: 0.4}", "cutoff needs score_class"),
        (DATA + "title: a: b", "line 2: this is not valid YAML"),
        ("data: {file: nowhere.npz}", "data.file: there is no file"),
        ("title: x", "data is required"),
        ("", "at least `data:`"),
        (DATA.encode("utf-16"), "not UTF-8"),
        pytest.param(DATA + "#" * 300_000, "at most 256,000 bytes", id="long"),
        pytest.param("a: " + "[" * 5000, "at most 16 levels", id="deep"),
        pytest.param(LAUGHS, "aliases written out", id="aliases"),
        ("a: &a [*a]", "aliases written out"),
    ],
)
def test_a_bad_spec_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_schema_lists_the_keys_and_forbids_others():
    schema = json.loads(audit("schema").stdout)
    assert schema["required"] == ["data"]
    assert schema["additionalProperties"] is False
    assert "favourable" in schema["$defs"]["DataSpec"]["properties"]


@pytest.mark.parametrize(("command", "code"), [(["--help"], 0), (["run", "bad.yaml"], 2)])
def test_help_and_spec_errors_do_not_import_torch(tmp_path, command, code):
    (tmp_path / "bad.yaml").write_text(DATA + "sede: 1")
    done = python("-X", "importtime", "-m", "auditor", *command, cwd=tmp_path)
    assert done.returncode == code
    assert " click\n" in done.stderr
    assert "torch" not in done.stderr
