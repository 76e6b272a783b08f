"""The views of the draft as a whole text: the YAML page, import, export, discarding and the starter's upgrade."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from admission.accounts.roles import Right
from admission.base import limits
from admission.base.errors import Conflict, Invalid, Refusal
from admission.base.reasons import listed
from admission.policy.matrix import Matrix
from approvals.core import policy
from approvals.display.wording import matrix_diff
from approvals.matrices import drafts
from approvals.matrices.drafts import Candidate
from approvals.matrices.text import starter
from approvals.models import MatrixVersion
from approvals.web.accounts import signed_in
from approvals.web.editor.common import READ, WRITE, error_text, page, reverted_changes, with_draft
from approvals.web.editor.fields import Text
from approvals.web.forms import Form


class TextForm(Form):
    seen = Text(widget=forms.HiddenInput)
    base = forms.IntegerField(widget=forms.HiddenInput, required=False, min_value=1)
    source = Text(
        label=_("The draft"),
        strip=False,
        widget=forms.Textarea({"rows": 28, "class": "code", "wrap": "off", "spellcheck": "false"}),
    )
    file = forms.FileField(label=_("Or import a file in its place"), required=False)

    def clean_file(self) -> str | None:
        if (file := self.cleaned_data["file"]) is None:
            return None
        if file.size > limits.BODY_BYTES:
            raise ValidationError(_("The file is larger than the limit of 1 MiB."))
        try:
            text = str(file.read().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise ValidationError(_("The file is not UTF-8. Save it as UTF-8.")) from None
        if not text.strip():
            raise ValidationError(_("The submitted file is empty."))
        return text


@page(Right.ADMINISTER, READ + WRITE)
def yaml_page(request: HttpRequest) -> HttpResponse:
    author = signed_in(request)
    draft = drafts.for_author(author)
    context: dict[str, Any] = {"draft": draft}
    form = TextForm(initial={"source": draft.source, "seen": draft.digest, "base": draft.base})
    if request.method == "POST":
        form = TextForm(request.POST, request.FILES)
    if form.is_valid():
        source, base = form.cleaned_data["file"] or form.cleaned_data["source"], form.cleaned_data["base"]
        try:
            drafts.save(author, source, seen=form.cleaned_data["seen"], base=base)
            if drafts.for_author(author).matrix is not None:
                messages.success(request, _("Saved in your draft. It is not in force until you publish it."))
            return redirect("matrix_yaml")
        except Invalid as refusal:
            form.refuse(refusal)
        except Conflict:
            form = TextForm({"source": source, "seen": draft.digest, "base": base})
            context |= {"overtaken": True, "difference": matrix_diff.between(draft.source, source)}
    if not form.is_bound:
        context["reverted"] = reverted_changes(draft)
    status = 409 if "overtaken" in context else 400 if form.errors else 200
    return render(request, "matrix/yaml.html", context | {"form": form}, status=status)


@page(Right.ADMINISTER, READ + WRITE)
def discard(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        try:
            drafts.discard(signed_in(request), seen=request.POST.get("seen", ""))
            messages.success(request, _("Your draft is discarded."))
            return redirect("matrix")
        except Conflict as refusal:
            messages.warning(request, error_text(refusal))
    draft = drafts.for_author(signed_in(request))
    # Against its own base, or what others have published since would look like part of the draft.
    base = MatrixVersion.objects.get(number=draft.base)
    changes = matrix_diff.changes(base.matrix, draft.matrix) if draft.matrix else []
    context = {"draft": draft, "difference": matrix_diff.between(base.source, draft.source), "changes": changes}
    return render(request, "matrix/discard.html", context)


@page(Right.SIGN_IN)
def export_in_force(request: HttpRequest) -> HttpResponse:
    return download(policy.version_in_force().source, "matrix.yaml")


@page(Right.ADMINISTER)
def export_draft(request: HttpRequest) -> HttpResponse:
    return download(drafts.for_author(signed_in(request)).source, "matrix-draft.yaml")


def download(source: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)}
    return HttpResponse(source, content_type="application/yaml; charset=utf-8", headers=headers)


@page(Right.ADMINISTER, WRITE)
@with_draft
def upgrade(request: HttpRequest, draft: Candidate, matrix: Matrix) -> HttpResponse:
    """Puts the starter matrix's stricter rules into the admin's draft."""
    try:
        upgraded = starter.upgraded(draft.source, matrix)
        drafts.save(signed_in(request), upgraded.source, seen=draft.digest, base=draft.base)
    except Refusal as refusal:
        messages.warning(request, error_text(refusal))
        return redirect("matrix_yaml")
    messages.success(request, _("Your draft has the new starter rules. They are not in force until you publish it."))
    if upgraded.joined:
        text = _("The condition of %(rules)s had been edited. It is kept, and the new one must hold as well.")
        messages.warning(request, text % {"rules": listed(upgraded.joined)})
    return redirect("matrix_review")
