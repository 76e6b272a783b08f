"""One group: its members, its name, and its retirement."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from admission.admin.references import why_not_retirable
from approvals.accounts import groups
from approvals.web.admin import forms
from approvals.web.admin.changing import admin_page, with_forms


@admin_page
def page(request: HttpRequest, group_id: int) -> HttpResponse:
    group = get_object_or_404(groups.present(), pk=group_id)
    use = groups.use_of(group)
    context = {
        "group": group,
        "members": group.members.order_by("-is_active", "username"),
        "former_names": sorted(group.names - {group.name}),
        "former_in_matrix": [name for name in use.names_in_matrix if name != group.name],
        "obstacles": list(why_not_retirable(use)),
    }
    kinds = {"rename": forms.RenameGroupForm, "retire": forms.RetireGroupForm}
    return with_forms(request, "admin/group.html", kinds, context, group)
