"""The form pages for each part of a matrix."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _, gettext_lazy

from admission.accounts.roles import Right
from admission.admin import references
from admission.base import jsontext, limits, zones
from admission.base.errors import Conflict, FieldError, Invalid, Path, Refusal, invalid
from admission.policy.matrix import Matrix
from approvals.accounts.groups import current_groups
from approvals.core import policy
from approvals.display.wording.reasons import in_words, translated
from approvals.matrices import checks, drafts, usage
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import patching
from approvals.matrices.text.trees import as_list
from approvals.web.editor import common, items, previews, reading
from approvals.web.editor.common import READ, WRITE, page, query_param, with_draft
from approvals.web.editor.fields import Text
from approvals.web.editor.item_forms import ItemForm, RuleForm, groups_in
from approvals.web.editor.items import Item
from approvals.web.forms import Form


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def item_page(request: HttpRequest, draft: Candidate, matrix: Matrix, kind: type[Item]) -> HttpResponse:
    place = query_param(request, "place")
    item = kind(matrix, query_param(request, "name") or None, int(place) if place.isdecimal() and len(place) < 9 else 0)
    present = item.present()
    if present is None and (item.name or not kind.can_be_new):
        if request.method != "POST" or "delete" in request.POST or not kind.can_be_new:
            messages.warning(request, _("Your draft does not have that any more."))
            return redirect("matrix_draft")
        # It was removed in another tab. What was typed can still be saved, as a new one.
        item = kind(matrix, None)
    seen = drafts.digest(jsontext.dumps(present))
    prefill = query_param(request, "tool"), request.GET.getlist("environment"), query_param(request, "route")
    initial = (present or item.blank(*prefill)) | {"seen": seen}
    data = request.POST.copy() if request.method == "POST" else None
    form = kind.form(data, initial, matrix, _groups(matrix), is_new=present is None)
    context: dict[str, Any] = {"form": form, "item": item, "draft": draft, "defaults": matrix.defaults}

    if data is not None and request.htmx:  # type: ignore[attr-defined]
        return render(request, kind.preview, context | previews.describe(form, present))
    if data is not None and "more" in data:
        form.errors.clear()
    elif data is not None and data.get("seen") != seen:
        data["seen"] = seen
        context["overtaken"] = jsontext.dumps(present, indent=2) if present else _("It was removed.")
    elif data is not None and (done := _submit(request, draft, item, form)):
        return done
    as_sent = kind.form(data or _as_sent(form), initial, matrix, form.groups, is_new=form.is_new)
    context |= previews.describe(as_sent, present)
    offered = {"tools": [*matrix.tools, *usage.tools()], "groups": form.groups, "environments": matrix.environments}
    context["offered"] = [(name, list(dict.fromkeys(values))[:500]) for name, values in offered.items()]
    if "timezone" in form.fields:
        context["offered"].append(("zones", zones.names()))
    if isinstance(item, items.MentionedItem):
        context["used_by"] = item.mentioned_by(patching.load(draft.source))
    if isinstance(item, items.ContractItem):
        context["granted"] = checks.agents_by_environment().get(item.name or "")
    status = 409 if "overtaken" in context else 400 if form.errors else 200
    return render(request, f"matrix/{kind.kind}_form.html", context, status=status)


def _submit(request: HttpRequest, draft: Candidate, item: Item, form: ItemForm) -> HttpResponse | None:
    tree, deleting = patching.load(draft.source), "delete" in request.POST
    path: Path = ()
    if not form.is_valid() and not deleting:
        return None
    try:
        if not deleting:
            path = _write(tree, item, form)
        elif not form.is_new:
            item.remove(tree)
        saved = common.save(request, draft, tree, item.emptied(tree))
    except Invalid as refusal:
        form.refuse(Invalid([_within(path, error) for error in refusal.errors]))
        return None
    except Conflict as refusal:
        form.add_error(None, common.error_text(refusal))
        return None
    messages.success(request, _("Saved in your draft. It is not in force until you publish it."))
    if isinstance(item, items.ContractItem) and item.name:
        for warning in references.stranded(saved, checks.agents_by_environment()):
            messages.warning(request, in_words(warning))
    if isinstance(item, items.BudgetItem) and not deleting and item.name not in (None, form.cleaned_data["name"]):
        messages.warning(
            request, _("A budget is known by its name, so what was spent under the old one will not count.")
        )
    if isinstance(form, RuleForm) and not deleting:
        return redirect(reverse("matrix_try", query={"rule": form.cleaned_data["name"]}))
    if item.kind == "tool" and not deleting:
        return redirect(reading.address_of_tool(saved, form.cleaned_data["name"], path[-1]))
    if isinstance(item, items.ShowItem):
        return redirect(reading.address_of_tool(saved, item.name or "", item.place))
    return redirect(f"{reverse('matrix_draft')}#{'rules' if item.kind == 'defaults' else item.section}")


def _write(tree: items.Tree, item: Item, form: ItemForm) -> Path:
    changes = form.changes()
    if isinstance(form, RuleForm) and (lacking := form.uncatalogued()):
        if effect := form.cleaned_data["tool_effect"]:
            tree["tools"] = (tree.get("tools") or {}) | {tool: {"effect": effect} for tool in lacking}
        elif form.is_new and form.cleaned_data["route"] != "block":
            detail = _("%(tools)s is not in the catalogue yet. Say what it does, or most environments will block it.")
            raise invalid("tool_effect", detail=detail % {"tools": ", ".join(lacking)})
    items.add_groups(tree, form.new_groups(changes))
    path = item.write(tree, name := form.cleaned_data.get("name", ""), changes)
    if isinstance(item, items.MentionedItem):
        item.rename_mentions(tree, name)
    return path


def _within(path: Path, error: FieldError) -> FieldError:
    """Attaches an error in the edited part to its field. Any other error keeps its path in its message."""
    if not path and error.line is None:
        return error
    if path and error.path[: len(path)] == path:
        return FieldError(error.path[len(path) :], error.detail)
    return FieldError((), translated(error))


def _as_sent(form: ItemForm) -> dict[str, Any]:
    return {field.name: field.value() for field in form if field.value() is not None}


def _groups(matrix: Matrix) -> list[str]:
    """Returns the groups to offer. A group's former name is among them only while the matrix uses it."""
    return sorted({*references.groups_named_by(matrix), *current_groups().values_list("name", flat=True)})


class GroupForm(Form):
    name = Text(label=gettext_lazy("New group"), required=True, max_length=limits.NAME_LENGTH)


@page(Right.ADMINISTER, READ + WRITE)
@with_draft
def groups_page(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    form = GroupForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        name, tree = form.cleaned_data["name"], patching.load(draft.source)
        if "delete" in request.POST:
            tree["groups"] = [each for each in as_list(tree.get("groups")) if each.strip() != name]
        else:
            items.add_groups(tree, [each for each in groups_in(name, _groups(matrix)) if each not in matrix.groups])
        try:
            common.save(request, draft, tree)
            return redirect("matrix_groups")
        except Refusal as refusal:
            form.add_error(None, common.error_text(refusal))
    sizes = policy.group_sizes()
    groups = [(name, sizes.get(name), name in matrix.groups) for name in _groups(matrix)]
    context = {"form": form, "draft": draft, "groups": groups}
    return render(request, "matrix/groups.html", context, status=400 if form.errors else 200)
