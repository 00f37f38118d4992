"""Which scenarios a changed file can affect."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.engine.messages import DagFacts
from lineproof.expected import load
from lineproof.settings import Settings, load_settings
from lineproof.suite import Request, source_file
from lineproof.suite.cases import plan
from lineproof.suite.impact import Impact
from lineproof.suite.layout import Layout
from lineproof.suite.project_files import ProjectFiles, walk
from support.projects import write, write_expected

ALL = "all"
DAGS = {
    "plain": "",
    "imports": "from include.money import rate",
    "lazy": "def work():\n    from team import late",
    "team/relative": "from . import late",
    "by_name": 'callback = "include.alerts.send"',
    "sql": 'Op(sql="sql/load.sql", template_searchpath="include/queries")',
    "searched": 'Op(sql="daily report.sql", template_searchpath="include/queries")',
    "computed": 'Op(bash_command=f"scripts/{name}.sh")',
    "script": 'Op(bash_command="scripts/a.sh ")',
    "parent": 'CHILD = "child"\nTriggerDagRunOperator(trigger_dag_id=CHILD)',
    "child": 'TriggerDagRunOperator(trigger_dag_id="grandchild")',
    "grandchild": "",
    "after": "",
    "first": "",
    "producer": 'Op(outlets=[Asset("a")])',
    "consumer": 'options = dict(schedule=[Asset("a")])',
    "configured": "",
}
FILES = {
    "include/money.py": "from include import currencies",
    "include/currencies.py": 'open("rates.csv")',
    "include/rates.csv": "",
    "include/alerts.py": "",
    "include/extractors.py": "",
    "include/own_extractor.py": "",
    "include/listeners.py": "",
    "include/policies.py": "",
    "include/entry.py": "",
    "include/unused.py": "",
    "include/schema.sql": "",
    "conftest.py": 'run("include/schema.sql")',
    "include/queries/daily report.sql": "",
    "include/queries/part.sql": "",
    "dags/team/late.py": "",
    "dags/sql/load.sql": "{% include 'part.sql' %}",
    "dags/other/load.sql": "",
    "dags/scripts/a.sh": "python tool.py",
    "dags/scripts/b.sh": "",
    "dags/scripts/tool.py": "",
    "dags/shared.py": "import include.listeners, include.policies, include.extractors, include.entry\n"
    "run('schema.sql')",
    "src/airflow/providers/openlineage/macros.py": "",
    "plugins/plugin.py": "import include.listeners",
    "config/airflow_local_settings.py": "from include.policies import task_policy",
    "expected_events/_shared.yaml": "env: {A: b}",
    "pyproject.toml": """
        [project.entry-points."airflow.plugins"]
        shop = "include.entry:Plugin"
        [tool.lineproof.config]
        "openlineage.extractors" = "include.extractors.Shop"
    """,
}
SETUPS = {
    "after": "before: [first]",
    "configured": "config: {openlineage.extractors: include.own_extractor.X}",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(tmp_path / name, text)
    for name, text in DAGS.items():
        add_dag(name, text)
    add_dag("plain", "import shared, airflow.providers.openlineage.macros, include.own_extractor")
    add_dag("imports", DAGS["imports"] + "\nimport include.alerts")
    return tmp_path


def add_dag(name, text):
    dag = Path(name).name
    write(Path(f"dags/{name}.py"), f'DAG("{dag}")\n{text}')
    write_expected(Path(), dag, f"{SETUPS.get(dag, '')}\nruns: [{{task: work}}]")


def affected(*changed):
    paths = [Path(name).absolute() for name in changed]
    layout = Layout(Request(), load_settings())
    files = ProjectFiles(layout, (path for path in paths if not path.exists()))
    dags = {dag: file for file in files.below(Path("dags")) for dag in files.source(file).dags}
    expected = load(Path("expected_events"))
    impact = Impact(files, paths, dags.items(), expected)
    cases = list(
        plan({dag: DagFacts(dag, file, file.parent) for dag, file in dags.items()}, expected, whole=True)
    )
    names = sorted(case.name for case in cases if impact.events(case) or impact.checks(case))
    return ALL if len(names) == len(cases) else " ".join(names)


@pytest.mark.parametrize(
    ("changed", "scenarios"),
    [
        ("dags/plain.py", "plain"),
        ("include/money.py", "imports"),
        ("include/currencies.py", "imports"),
        ("include/rates.csv", "imports"),
        ("dags/team/late.py", "lazy relative"),
        ("include/alerts.py", "by_name imports"),
        ("include/own_extractor.py", "configured plain"),
        ("dags/sql/load.sql", "sql"),
        ("include/queries/part.sql", "sql"),
        ("include/queries/daily report.sql", "searched"),
        ("dags/scripts/a.sh", "computed script"),
        ("dags/scripts/tool.py", "computed script"),
        ("dags/parent.py", "parent"),
        ("dags/grandchild.py", "child grandchild parent"),
        ("dags/first.py", "after first"),
        ("dags/after.py", "after"),
        ("dags/consumer.py", "consumer producer"),
        ("dags/producer.py", "producer"),
        ("expected_events/sql.yaml", "sql"),
        ("expected_events/sql__af2.yaml", "sql"),
        ("README.md", ""),
        ("tests/test_money.py", ""),
        # Airflow loads these for every DAG, although only one imports them.
        ("include/listeners.py", ALL),
        ("include/policies.py", ALL),
        ("include/extractors.py", ALL),
        ("include/entry.py", ALL),
        ("include/schema.sql", ALL),
        ("src/airflow/providers/openlineage/macros.py", ALL),
        ("plugins/plugin.py", ALL),
        ("plugins/deleted.py", ALL),
        ("config/airflow_local_settings.py", ALL),
        ("expected_events/_shared.yaml", ALL),
        ("pyproject.toml", ALL),
        ("requirements.txt", ALL),
        ("dags/.airflowignore", ALL),
        # Nothing shows who uses these.
        ("include/unused.py", ALL),
        ("dags/other/load.sql", ALL),
        ("dags/scripts/b.sh", ALL),
        ("dags/deleted.py", ALL),
        ("dags/test_deleted.py", ALL),
        ("expected_events/deleted.yaml", ALL),
        ("../elsewhere/include/money.py", ALL),
    ],
)
def test_a_change(project, changed, scenarios):
    assert affected(changed) == scenarios


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("import_module(name)", "include/money.py"),
        ('import_module("include.money")', "include/money.py"),
        ("from include import *", "include/money.py"),
        ("exec(text)", "include/money.py"),
        ('Op(bash_command="python -m include.money")', "include/money.py"),
        ('Op(sql=name + ".sql")', "dags/sql/load.sql"),
        ('Op(sql="%s.sql" % name)', "dags/sql/load.sql"),
        ('Op(sql="{{ params.name }}.sql")', "dags/sql/load.sql"),
        ('Op(sql=path.with_suffix(".sql"))', "dags/sql/load.sql"),
        ("[Op(sql=path) for path in folder.iterdir()]", "dags/sql/load.sql"),
        ('Dbt(project=root / "queries")', "include/queries/part.sql"),
        ("TriggerDagRunOperator(trigger_dag_id=name)", "dags/first.py"),
        ('TriggerDagRunOperator(trigger_dag_id="{{ params.dag }}")', "dags/first.py"),
        ("TriggerDagRunOperator.partial().expand_kwargs(arguments)", "dags/first.py"),
        ('Op(bash_command="airflow dags trigger $DAG")', "dags/first.py"),
    ],
)
def test_a_dag_that_computes_what_it_uses_is_run(project, text, changed):
    add_dag("doubt", "")
    assert "doubt" not in affected(changed) != ALL
    add_dag("doubt", text)
    assert "doubt" in affected(changed)


def test_words_that_only_resemble_a_file_bring_no_dependency(project):
    write(project / "tests/shop.py", "import include.money")
    write(project / "expected_events/sql/nested.yaml", "dag: nested\ndescription: like money.py")
    write(project / "tools/settings.json", '"money.py"')
    add_dag("doubt", f'Op("shop.public.orders", "sql", "{project.name}", folder.iterdir())')
    add_dag("nested", "")
    (project / "expected_events/nested.yaml").unlink()
    assert affected("include/money.py") == "imports"


def test_a_plugin_that_imports_computed_names_affects_everything(project):
    write(project / "plugins/loader.py", "import_module(name)")
    assert affected("include/money.py") == ALL


def test_a_deleted_module_affects_those_that_imported_it(project):
    (project / "include/currencies.py").unlink()
    assert affected("include/currencies.py") == "imports"


def test_links_are_followed(project):
    write(project / "elsewhere/real.sql", "")
    (project / "dags/linked.sql").symlink_to(project / "elsewhere/real.sql")
    add_dag("linked", 'Op(sql="linked.sql")')
    assert affected("elsewhere/real.sql") == "linked"


def test_environments_and_the_output_of_dbt_are_not_the_projects_files(project):
    for name in ("env/pyvenv.cfg", "env/a.py", "dbt/dbt_project.yml", "dbt/target/a.py", "target/a.py"):
        write(project / name, "")
    assert [path for path in walk([project])[1] if path.name == "a.py"] == [project / "target/a.py"]


@pytest.mark.parametrize(
    ("text", "dags"),
    [
        ('with DAG("a"): pass\nb = models.DAG(dag_id="b")', ("a", "b")),
        ('ID = "a"\nDAG(ID)', ("a",)),
        ('@dag\ndef my_dag(): pass\nmy_dag()\n@dag(dag_id="b")\ndef other(): pass', ("b", "my_dag")),
        ('\ufeffDAG("a")\r\n', ("a",)),
        ('ID = "a"\nfor ID in names: DAG(ID)', ()),
        ('DAG("a")\nDAG(f"b_{name}")', ()),
        ('DAG("a")\nmake_dag("b")', ()),
        ("@dag(**options)\ndef a(): pass", ()),
        ('DAG("a")\nDAG("b", auto_register=False)', ()),
        ('DAG("a"', ()),
    ],
)
def test_ids_are_taken_from_the_text_only_if_all_are_there(tmp_path, text, dags):
    assert source_file.read(write(tmp_path / "a.py", text)).dags == dags


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_imports_are_followed_through_any_graph(tmp_path_factory, edges):
    folder = tmp_path_factory.mktemp("graph")
    for node in range(6):
        write(folder / f"m{node}.py", "".join(f"import m{to}\n" for start, to in edges if start == node))
    reached = {0}
    for _ in range(6):
        reached |= {to for start, to in edges if start in reached}
    files = ProjectFiles(Layout(Request(), Settings(dags=(folder,), python_path=(), file=folder / "x")))
    assert files.reach([folder / "m0.py"]) == {folder / f"m{node}.py" for node in reached}
