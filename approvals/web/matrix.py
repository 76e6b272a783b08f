"""The matrix in force, for reading."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.selectors import policy


@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    version = policy.version_in_force()
    matrix = version.matrix
    # Lists of pairs, since in a template a tool named "items" would hide its dictionary's method.
    context = {
        "version": version,
        "defaults": matrix.defaults,
        "warnings": policy.warnings(matrix),
        "rules": [(rule, rule.settings(matrix.defaults)) for rule in matrix.rules],
        "environments": list(matrix.environments.items()),
        "tools": [(pattern, entry) for pattern, entries in matrix.tools.items() for entry in entries],
        "groups": list(policy.group_sizes().items()),
    }
    return render(request, "matrix/matrix.html", context)
