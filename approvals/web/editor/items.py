"""Locates each part of a matrix in its file, and writes a form's changes there."""

import glob
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar

from django.utils import timezone
from django.utils.translation import gettext as _

from admission.base.errors import Path, invalid
from admission.policy.matrix import Filters, Matrix, Over, Route
from approvals.insights.suggestions import SAMPLE
from approvals.matrices.text import mentions
from approvals.matrices.text.trees import as_list
from approvals.web.editor import budget_form, item_forms, schedule_form, show_form, tool_form

Tree = dict[str, Any]


def add_groups(tree: Tree, names: list[str]) -> None:
    if names:
        tree["groups"] = [*as_list(tree.get("groups")), *dict.fromkeys(names)]


def changed(old: Tree | None, changes: Tree) -> Tree:
    return {key: value for key, value in ((old or {}) | changes).items() if changes.get(key, True) is not None}


class Item:
    """One part of a draft, found by name. Without a name it is yet to be made."""

    form: ClassVar[type[item_forms.ItemForm]]
    kind: ClassVar[str]
    section: ClassVar[str]
    can_be_new: ClassVar[bool] = True
    preview: ClassVar[str] = "matrix/preview.html"

    def __init__(self, matrix: Matrix, name: str | None, place: int = 0) -> None:
        self.matrix, self.name, self.place = matrix, name, place

    def present(self) -> Tree | None:
        """Returns its normalized values, or None if the draft has no such part."""
        raise NotImplementedError

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        """Returns the initial values of a new part's form, from those that a link gave."""
        return {}

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        raise NotImplementedError

    def emptied(self, tree: Tree) -> Tree | None:
        """Patching keeps the order of a mapping's keys. To change that order, it goes by way of the returned tree."""
        return None

    def remove(self, tree: Tree) -> None:
        del tree[self.section][self.name]

    def _put(self, tree: Tree, name: str, value: Any) -> None:
        section = tree.get(self.section) or {}
        if name != self.name and name in section:
            raise invalid("name", detail=_("The name '%(name)s' is taken.") % {"name": name})
        tree[self.section] = {name if key == self.name else key: item for key, item in section.items()} | {name: value}


class ListedItem(Item):
    """A part that lies in a list, and holds its own name."""

    @property
    def parts(self) -> Sequence[Filters]:
        parts: Sequence[Filters] = getattr(self.matrix, self.section)
        return parts

    def index(self) -> int | None:
        return next((index for index, part in enumerate(self.parts) if part.name == self.name), None)

    def present(self) -> Tree | None:
        index = self.index()
        return None if index is None else self.parts[index].model_dump(mode="json", exclude_none=True)

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        parts = tree[self.section] = as_list(tree.get(self.section))
        if any(part.name == name != self.name for part in self.parts):
            raise invalid("name", detail=_("The name '%(name)s' is taken.") % {"name": name})
        if (index := self.index()) is None:
            index = len(parts)
            parts.append({})
        parts[index] = changed(parts[index], changes)
        return self.section, index

    def remove(self, tree: Tree) -> None:
        del tree[self.section][self.index()]


class MentionedItem(Item):
    """A part that others refer to by its name. They follow a new name, and prevent its removal."""

    def mentioned_by(self, tree: Tree) -> list[mentions.Owner]:
        return mentions.owners(tree, self.section, self.name) if self.name else []

    def rename_mentions(self, tree: Tree, name: str) -> None:
        if self.name and name != self.name:
            mentions.rename(tree, self.section, self.name, name)

    def remove(self, tree: Tree) -> None:
        if self.mentioned_by(tree):
            raise invalid(detail=_("It is still in use. First take it out of everything under “Used by”."))
        super().remove(tree)
        if not tree[self.section]:
            del tree[self.section]


class RuleItem(ListedItem):
    form, kind, section = item_forms.RuleForm, "rule", "rules"

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        patterns = [glob.escape(name) for name in environments if name in self.matrix.environments]
        blank: Tree = {"tools": [tool] if tool else [], "environments": patterns}
        if route == Route.AUTO:
            return blank | {"route": Route.AUTO.value, "sample": SAMPLE}
        return blank | {"route": Route.APPROVAL.value}


class BudgetItem(MentionedItem, ListedItem):
    form, kind, section = budget_form.BudgetForm, "budget", "budgets"

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        return {"tools": [tool] if tool else [], "per": "1d", "over": Over.APPROVAL.value}


class ScheduleItem(MentionedItem):
    form, kind, section = schedule_form.ScheduleForm, "schedule", "schedules"

    def present(self) -> Tree | None:
        schedule = self.matrix.schedules.get(self.name or "")
        return schedule.model_dump(mode="json") | {"name": self.name} if schedule else None

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        return {"timezone": timezone.get_current_timezone_name(), "hours": ["Mon-Fri 09:00-18:00"]}

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        self._put(tree, name, changed((tree.get("schedules") or {}).get(self.name), changes))
        return "schedules", name


class DefaultsItem(Item):
    form, kind, section = item_forms.DefaultsForm, "defaults", "defaults"

    def present(self) -> Tree:
        return self.matrix.defaults.model_dump(mode="json", exclude_none=True)

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        if changes:
            tree["defaults"] = changed(tree.get("defaults"), changes)
        return ("defaults",)

    def remove(self, tree: Tree) -> None:
        tree.pop("defaults", None)


class ContractItem(Item):
    form, kind, section = item_forms.ContractForm, "environment", "environments"

    def present(self) -> Tree | None:
        contract = self.matrix.environments.get(self.name or "")
        return contract.model_dump(mode="json") | {"name": self.name} if contract else None

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        return {"require": []}

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        old = (tree.get("environments") or {}).get(self.name)
        self._put(tree, name, changed(old, changes) if changes else old)
        return "environments", name


class EntryItem(Item):
    form, kind, section = tool_form.EntryForm, "tool", "tools"

    def present(self) -> Tree | None:
        entries = self.matrix.tools.get(self.name or "", ())
        if self.place >= len(entries):
            return None
        entry = entries[self.place]
        # The dump would turn a schema's fractions into text.
        schema = {} if entry.args is None else {"args": entry.args}
        return entry.model_dump(mode="json", exclude_none=True) | schema | {"name": self.name}

    def blank(self, tool: str, environments: list[str], route: str) -> Tree:
        # An agent chose this name, and one such as * must not catalogue every tool.
        return {"name": glob.escape(tool)}

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        tools = tree.get("tools") or {}
        if self.name is None and name in tools:
            tools[name] = [*as_list(tools[name]), changed({}, changes)]
            return "tools", name, len(tools[name]) - 1
        old = tools.get(self.name)
        if changes.get("lookups") and old:
            changes = changes | {"lookups": self._as_spelt(changes["lookups"], as_list(old)[self.place] or {})}
        if isinstance(old, list):
            old[self.place] = changed(old[self.place], changes)
        self._put(tree, name, old if isinstance(old, list) else changed(old, changes))
        return "tools", name, self.place

    def _as_spelt(self, lookups: Tree, entry: Tree) -> Tree:
        """Keeps the file's own spelling of each key of a lookup that still means the same."""
        meant, spelt, result = (self.present() or {}).get("lookups", {}), entry.get("lookups") or {}, {}
        for name, typed in lookups.items():
            old = meant[name] if name in meant and name in spelt else {}
            differing = {key: typed.get(key) for key in typed | old if typed.get(key) != old.get(key)}
            result[name] = changed(spelt.get(name), differing)
        return result

    def remove(self, tree: Tree) -> None:
        if len(entries := as_list(tree["tools"][self.name])) > 1:
            del entries[self.place]
        else:
            super().remove(tree)


class ShowItem(Item):
    """The `show` of one entry of the catalogue."""

    form, kind, section = show_form.ShowForm, "show", "tools"
    can_be_new, preview = False, "matrix/show_preview.html"

    def present(self) -> Tree | None:
        entries = self.matrix.tools.get(self.name or "", ())
        if self.place >= len(entries):
            return None
        show = entries[self.place].show
        written = show.model_dump(mode="json", exclude_none=True) if show else {}
        return written | {"name": self.name, "place": self.place}

    def write(self, tree: Tree, name: str, changes: Tree) -> Path:
        self._replace(tree, changed(self._written(tree), changes))
        return "tools", self.name or "", self.place, "show"

    def emptied(self, tree: Tree) -> Tree | None:
        show = self._written(tree)
        before, after = (show_form.paths_of(each.get("fields") or {}) for each in (self.present() or {}, show))
        kept = [path for path in before if path in after]
        if after[: len(kept)] == kept:
            return None
        self._replace(without := deepcopy(tree), show | {"fields": {}})
        return without

    def remove(self, tree: Tree) -> None:
        self._replace(tree, {})

    def _written(self, tree: Tree) -> Tree:
        entry = (as_list(tree["tools"][self.name]) or [None])[self.place]
        return (entry or {}).get("show") or {}

    def _replace(self, tree: Tree, show: Tree) -> None:
        EntryItem(self.matrix, self.name, self.place).write(tree, self.name or "", {"show": show or None})
