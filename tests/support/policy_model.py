"""The emission policy as the provider's documentation states it. It uses no provider code and no ledger."""

from dataclasses import dataclass, field

DEFAULTS = {
    "emit": True,
    "emit_task_events": True,
    "emit_dag_events": True,
    "extract_operator_metadata": True,
    "include_source_code": True,
    "hook_lineage": True,
    "include_full_task_info": False,
}
TASK_FLAGS = [flag for flag in DEFAULTS if flag != "emit_dag_events"]
DAG_FLAGS = ["emit", "emit_dag_events"]


@dataclass(frozen=True)
class Rule:
    """What the configuration says of one flag."""

    value: bool
    locked: bool = False


@dataclass(frozen=True)
class Shown:
    """What a task's events carry."""

    extractor: bool
    source: bool
    hooks: bool
    full: bool


@dataclass
class Subject:
    """A task or a DAG: the conf rules that match it, and the flags that its author has set."""

    rules: dict[str, Rule] = field(default_factory=dict)
    authored: dict[str, bool] = field(default_factory=dict)

    def store(self, flags, relevant):
        """Calls merge, the later one wins for each key, and None is "not provided"."""
        self.authored |= {flag: flags[flag] for flag in relevant if flags.get(flag) is not None}

    def value(self, flag, default):
        """A locked rule, then the author, then an unlocked rule."""
        rule = self.rules.get(flag)
        if rule and (rule.locked or flag not in self.authored):
            return rule.value
        return self.authored.get(flag, default)

    def emits(self, flag):
        """``emit_task_events`` and ``emit_dag_events`` take precedence over ``emit``."""
        return self.value(flag, self.value("emit", DEFAULTS["emit"]))

    def hits_a_lock(self):
        return any(rule.locked and flag in self.authored for flag, rule in self.rules.items())

    def shown(self):
        """None for a task that emits nothing."""
        if not self.emits("emit_task_events"):
            return None
        on = {flag: self.value(flag, default) for flag, default in DEFAULTS.items()}
        # From the provider's guide: without extraction, there is no source code and no hook lineage.
        extractor = on["extract_operator_metadata"]
        return Shown(
            extractor=extractor,
            source=extractor and on["include_source_code"],
            hooks=extractor and on["hook_lineage"],
            full=on["include_full_task_info"],
        )


@dataclass
class Dag(Subject):
    tasks: dict[str, Subject] = field(default_factory=dict)

    def extend(self, task_id, flags):
        """A call on a task or, with None, on the DAG, which reaches only the tasks that exist by now."""
        if task_id is None:
            self.store(flags, DAG_FLAGS)
        for task in self.tasks.values() if task_id is None else [self.tasks[task_id]]:
            task.store(flags, TASK_FLAGS)
