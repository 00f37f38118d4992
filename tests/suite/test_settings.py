from pathlib import Path

import pytest

from lineproof.model.errors import LineproofError
from lineproof.settings import Settings, load_settings

TEXT = """[tool.lineproof]
dags = "pipelines"
max-event-bytes = 10

[tool.lineproof.config]
core.parallelism = 4
"openlineage.emission_policy" = [{scope = {}, locked = true}]
"""


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n\r\n")])
def test_settings_are_found_from_a_folder_below(tmp_path, monkeypatch, saved):
    (tmp_path / "pyproject.toml").write_bytes(saved.encode())
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir(tmp_path / "sub")
    settings = load_settings()
    assert (settings.dags, settings.expected) == ((Path("../pipelines"),), Path("../expected_events"))
    assert settings.max_event_bytes == 10
    assert settings.config == {
        "core.parallelism": "4",
        "openlineage.emission_policy": '[{"scope": {}, "locked": true}]',
    }


def test_another_tools_file_changes_nothing(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.other]\ndags = 1\n")
    assert load_settings(tmp_path) == Settings()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "timeuot = 5",
            "pyproject.toml:3: [tool.lineproof] has no setting 'timeuot'. Did you mean 'timeout'?",
        ),
        (
            "timeout = true",
            "pyproject.toml:3: [tool.lineproof] timeout must be a number of seconds above 0, not True",
        ),
        ("timeout = 0", "timeout must be a number of seconds above 0, not 0"),
        ("dags = [1]", "dags must be a path or a list of paths, not [1]"),
        ("dags = ", "is not valid TOML in UTF-8: Invalid value (at line 3"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, line, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.lineproof]\n\n{line}\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LineproofError) as error:
        load_settings()
    assert message in str(error.value)
