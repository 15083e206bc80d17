"""Columns and values as the owner's own tables have them, before any renaming."""

import json
from dataclasses import dataclass

from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec

LINKS = "links"


def quoted(text: str) -> str:
    """Returns a text in double quotes, on one line."""
    return json.dumps(text, ensure_ascii=False)


@dataclass(frozen=True)
class OwnNames:
    """Undoes `data.rename` and `data.recode`."""

    spec: Spec

    def column(self, name: str) -> str:
        return next((old for old, new in self.spec.data.rename.items() if new == name), name)

    def values(self, name: str, value: str) -> list[str]:
        recoded = self.spec.data.recode.get(name, {})
        return [old for old, new in recoded.items() if new == value] or [value]

    def term(self, name: str) -> str:
        """Returns a column as a formula refers to it."""
        return f"[{' '.join(self.column(name).split())}]"

    def has(self, name: str, *values: str) -> str:
        """Returns the condition that a column holds one of these values."""
        written = (quoted(old) for value in values for old in self.values(name, value))
        return f"{self.term(name)} is {' or '.join(written)}"

    def groups(self, group: GroupSpec, names: list[str]) -> list[str]:
        """Returns the condition for being in each of a grouping's groups."""
        if not group.protected:
            return [self._all_of(group, name.split(" & ", len(group.by) - 1)) for name in names]
        chosen = [group.protected] if len(group.by) > 1 else [[e] for e in group.protected]
        first = ", or ".join(self._all_of(group, values) for values in chosen)
        return [first, f"{' and '.join(map(self.term, group.by))} has any other known value"]

    def unknown(self, group: GroupSpec) -> str | None:
        """Returns the condition for being in no group, if anybody can be."""
        columns = [name for name in group.by if name != "degree"]
        blank = [f"{self.term(name)} is blank" for name in columns]
        listed = [self.has(name, *group.unknown) for name in columns if group.unknown]
        return ", or ".join(blank + listed) or None

    def _all_of(self, group: GroupSpec, values: list[str]) -> str:
        conditions = []
        for name, value in zip(group.by, values, strict=True):
            if group.bands_of(name):
                conditions.append(f"{self.term(LINKS if name == 'degree' else name)} is {value}")
            elif name == "degree":
                conditions.append(
                    f"[{LINKS}] {'<=' if value == 'low' else '>'} {group.threshold:g}"
                )
            else:
                conditions.append(self.has(name, value))
        return " and ".join(conditions)
