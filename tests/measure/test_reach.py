import ast
import textwrap

import pytest

import reach


def dead(source, airflow=(3, 1)):
    tree = ast.parse(textwrap.dedent(source))
    return [ast.unparse(node).splitlines()[0] for node in reach.for_other_versions(tree.body, airflow)]


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("AIRFLOW_V_3_0_PLUS", True),
        ("AIRFLOW_V_3_2_PLUS", False),
        ("not AIRFLOW_V_3_2_PLUS", True),
        ("AIRFLOW_V_3_0_PLUS and date", None),
        ("AIRFLOW_V_3_2_PLUS and date", False),
        ("AIRFLOW_V_3_0_PLUS or date", True),
        ("AIRFLOW_V_3_2_PLUS or date", None),
        ("TYPE_CHECKING", False),
        ("sys.platform == 'plan9'", False),
        ("not date", None),
    ],
)
def test_only_the_version_and_the_platform_decide_a_condition(condition, value):
    assert reach.truth(ast.parse(condition, mode="eval").body, (3, 1)) is value


def test_the_branch_of_another_airflow_and_what_follows_a_return_are_unreachable():
    source = """
        def f():
            if AIRFLOW_V_3_0_PLUS:
                return new
            old()
    """
    assert (dead(source), dead(source, (2, 10))) == (["old()"], ["return new"])


def test_a_handler_is_unreachable_only_after_imports_that_work():
    source = """
        try:
            from json import loads
        except ImportError:
            fallback()
        try:
            from json import not_there
            use()
        except ImportError:
            needed()
        try:
            work()
        except Exception:
            recover()
    """
    assert dead(source) == ["except ImportError:", "use()"]


def test_a_function_that_only_unreachable_code_names_is_never_called(tmp_path):
    package = tmp_path / "airflow/providers/openlineage"
    package.mkdir(parents=True)
    names = ["used", "unused", "below_unused", "elsewhere", "on_dag_run_failed"]
    bodies = {"unused": "below_unused()"}
    text = "".join(f"def {name}():\n    {bodies.get(name, 'pass')}\n" for name in names)
    (package / "module.py").write_text(text + "used()\n")
    (package.parent / "other.py").write_text(f"from {reach.PACKAGE}.module import elsewhere")
    assert reach.unreachable(package) == {package / "module.py": {4: "never called", 6: "never called"}}
