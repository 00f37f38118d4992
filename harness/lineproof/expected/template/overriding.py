"""What ``extends`` means: a check of a field replaces the inherited check of that field."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from lineproof.expected.template import templates as t
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.model.values import KeyPath

#: What one check is about: a path, and the aspect of the value there.
Target = tuple[KeyPath, t.Aspect]


def _steps(path: FieldPath) -> KeyPath:
    """The same for a key with dots, however it is written."""
    return tuple(
        part for step in path.steps for part in (step.split(".") if isinstance(step, str) else [step])
    )


def _aspect(template: t.Template) -> t.Aspect:
    if isinstance(template, t.Keys) and template.allowed:
        return "keys"
    if isinstance(template, t.Length):
        return "length"
    if isinstance(template, t.Every):
        return "children"
    return "facet_urls" if isinstance(template, t.FacetUrls) else "value"


def _is_divisible(template: t.Template) -> bool:
    if isinstance(template, t.All):
        return bool(template.items)
    if isinstance(template, t.Conditional):
        return any(_is_divisible(part) or _aspect(part) != "value" for part in template.parts())
    return isinstance(template, t.Fields) and bool(template.fields)


def leaves(template: t.Template, at: KeyPath = ()) -> Iterator[tuple[Target, t.Template]]:
    """The smallest checks of a template."""
    if not _is_divisible(template):
        # A mapping may be empty only because its keys are for other versions.
        if not isinstance(template, t.Fields) and (at or _aspect(template) != "value"):
            yield (at, _aspect(template)), template
    elif isinstance(template, t.Fields):
        for path, part in template.fields:
            yield from leaves(part, at + _steps(path))
    else:
        for part in template.parts():
            # That an object is absent under one condition must not replace what is inherited under another.
            if not (
                isinstance(template, t.Conditional) and isinstance(part, t.Value) and part.value is MISSING
            ):
                yield from leaves(part, at)


class Overrides:
    """The targets of the checks that take precedence."""

    def __init__(self, targets: Collection[Target]) -> None:
        self._targets = set(targets)
        self._wholes = {path for path, aspect in targets if aspect == "value"}
        self._above = {path[:size] for path, _ in targets for size in range(1, len(path) + 1)}

    def replaces(self, target: Target) -> bool:
        path, aspect = target
        if target in self._targets or (aspect == "value" and path in self._above):
            return True
        return any(path[:size] in self._wholes for size in range(1, len(path) + 1))

    def pruned(self, template: t.Template, at: KeyPath = ()) -> t.Template | None:
        """An inherited template without the checks that are replaced. None if that leaves nothing."""
        if at in self._wholes:
            return None
        if at and at not in self._above and not self.replaces((at, "value")):
            return template
        if not _is_divisible(template):
            return None if self.replaces((at, _aspect(template))) else template
        if isinstance(template, t.Fields):
            fields = [(path, self.pruned(part, at + _steps(path))) for path, part in template.fields]
            kept = tuple((path, part) for path, part in fields if part)
            return replace(template, fields=kept) if kept else None
        parts = [self.pruned(part, at) for part in template.parts()]
        if not any(parts):
            return None
        if isinstance(template, t.Conditional):
            then, otherwise = (part or t.All(template.location, ()) for part in parts)
            return replace(template, then=then, otherwise=otherwise)
        return t.All(template.location, tuple(filter(None, parts)))
