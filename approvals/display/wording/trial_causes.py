"""Names, in a few words, why cards on trial would not have run unasked."""

from django.utils.translation import gettext as _

from admission.policy.matrix import DEFAULTS


def in_words(code: str, rule: str | None, budget: str | None) -> str:
    if code == "approval_required" and rule == DEFAULTS:
        return _("The defaults ask")
    sentences = {
        "approval_required": _("Rule %(rule)s asks"),
        "blocked_by_rule": _("Rule %(rule)s blocks it"),
        "over_budget": _("Over budget %(budget)s"),
        "args_invalid": _("The arguments do not fit the schema"),
        "effect_needs_person": _("Its effect always needs a person"),
        "effect_not_allowed_in_environment": _("The environment does not allow its effect"),
        "target_scope_not_allowed_in_environment": _("The environment does not allow its targets"),
        "credential_scope_missing": _("The environment does not allow its credentials"),
        "boundary_not_satisfied": _("It reaches beyond what the environment allows"),
        "sandbox_not_enforced": _("Its sandbox is not enforced"),
        "weak_isolation": _("It runs in a terminal, or in a sandbox that is only partly enforced"),
        "action_card_incomplete": _("The card lacks a required part"),
        "evidence_not_ready": _("Its evidence is stale or missing"),
        "has_unknowns": _("It lists unknowns"),
        "condition_error": _("A condition fails on it"),
        "lookup_failed": _("A lookup fails for it"),
        "limit_reached": _("The limit of rule %(rule)s is used up"),
        "spot_check": _("A spot check of rule %(rule)s"),
        "repeated_failures": _("The same action keeps failing"),
        "previously_admitted": _("The same action was admitted within a day"),
    }
    return sentences[code] % {"rule": rule, "budget": budget} if code in sentences else code
