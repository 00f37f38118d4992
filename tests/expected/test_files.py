"""No file of expectations is skipped in silence."""

import os

import pytest

from lineproof.expected import load
from lineproof.model.errors import LineproofError
from support.projects import write

YAML = "# Orders\ndag: orders\nruns: [{task: load}]\n"


def test_links_nested_folders_and_any_letter_case(tmp_path):
    folder = write(tmp_path / "expected/a/b/one.YAML", "dag: one").parents[2]
    (folder / "linked").symlink_to(write(tmp_path / "more/two.Yml", "dag: two").parent)
    (folder / "three.json").symlink_to(write(tmp_path / "elsewhere", '{"dag": "three"}'))
    (folder / "a/loop").symlink_to(folder)
    assert sorted(file.dag for file in load(folder)) == ["one", "three", "two"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("orders.yaml.txt", YAML),
        ("orders.yam", "\ufeffdag: orders\r\n"),
        ("orders", YAML),
        ("orders.yaml.bak", YAML),
        ("orders.consumer.yaml", YAML),
        ("orders.jsn", '{"format": 1, "dag": "orders"}'),
        ("orders.schema.json", '[\n {"eventType": "START", "job": {"name": "orders"}}]'),
        ("_shared.txt", "connections:\n  db: sqlite://x"),
    ],
)
def test_a_misnamed_file(tmp_path, name, text):
    write(tmp_path / name, text)
    with pytest.raises(LineproofError, match="looks like an expected file") as raised:
        load(tmp_path)
    assert raised.value.location.file == str(tmp_path / name)


def test_other_files_are_left_alone(tmp_path, pytestconfig):
    for name in ("orders.yaml", "orders.yaml~", "orders.yaml.orig", "README.md", ".off.yaml"):
        write(tmp_path / name, YAML)
    write(tmp_path / "notes.txt", "one file for each DAG")
    write(tmp_path / "facet.schema.json", '{"properties": {"dag": {"type": "string"}}}')
    mapping = pytestconfig.rootpath / "harness/lineproof/catalog/consumers/atlan.yaml"
    write(tmp_path / "our.consumer.yaml", mapping.read_text())
    (tmp_path / "picture.png").write_bytes(bytes(range(256)))
    assert [file.path.name for file in load(tmp_path)] == ["orders.yaml"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("# nothing yet\n"), "is empty"),
        (lambda path: path.symlink_to("gone"), "is a broken link"),
        (os.mkfifo, "is not a regular file"),
        (lambda path: path.write_text(YAML, encoding="utf-16"), "is not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, make, message):
    make(tmp_path / "orders.yaml")
    with pytest.raises(LineproofError, match=message):
        load(tmp_path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
@pytest.mark.parametrize("closed", ["sub", "sub/orders.yaml"])
def test_no_permission(tmp_path, closed):
    write(tmp_path / "sub/orders.yaml", YAML)
    (tmp_path / closed).chmod(0)
    with pytest.raises(LineproofError, match="cannot be read: Permission denied"):
        load(tmp_path)
    (tmp_path / closed).chmod(0o700)


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("dag: a\nconnections: postgres://etl:made-up@db", "`connections` must be a mapping, not text"),
        ("dag: a\nconnections: {db: [made-up]}", "`db` must be a URI or a mapping, not a list"),
        ("dag:\xa0a\nstate: failed", "on this line or the one before with a space"),
        ("```yaml\ndag: a\n```", "Remove the Markdown fence"),
    ],
)
def test_a_mistake_names_its_cause_and_shows_no_password(tmp_path, text, ending):
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(LineproofError) as raised:
        load(tmp_path)
    assert raised.value.message.endswith(ending)
