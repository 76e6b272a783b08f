"""Whether a card stays inside its environment's contract, and carries what is required."""

from collections.abc import Collection, Iterator

from admission.base import patterns
from admission.base.reasons import Reason, gettext_noop as _, listed, reason, with_fields
from admission.card.document import Card, Effect, Enforcement, Execution, Mode, Sandbox
from admission.policy.catalogue import Profile
from admission.policy.matrix import Contract, Part


def breaches(card: Card, profile: Profile, contract: Contract) -> Iterator[Reason]:
    """Yields each way in which the card goes beyond the contract. No approval can lift any of these."""
    environment, access = card.environment, card.access
    if outside := sorted((profile.effects | profile.possible_effects).difference(contract.effects)):
        text = _("%(environment)s does not allow the effect %(names)s.")
        if profile.failures:
            text = _("%(environment)s does not allow the effect %(names)s, which this call may have.")
        elif Effect.UNKNOWN in outside and Effect.UNKNOWN is not card.effect:
            text = _("%(environment)s does not allow the effect %(names)s. An uncatalogued call counts as unknown.")
        yield reason("effect_not_allowed_in_environment", text, environment=environment, names=listed(outside))
    if names := patterns.paths_outside(profile.targets, contract.targets):
        text = _("%(environment)s does not allow the target %(names)s.")
        if profile.targets_failure is not None:
            text = _("%(environment)s allows only some targets, and those of this call could not be worked out.")
        yield reason("target_scope_not_allowed_in_environment", text, environment=environment, names=listed(names))
    if names := [name for name in access.credential_scopes if not patterns.matches(name, contract.credential_scopes)]:
        text = _("%(environment)s does not grant the credential scope %(names)s.")
        yield reason("credential_scope_missing", text, environment=environment, names=listed(names))

    cwd = [card.execution.cwd] if card.execution and card.execution.cwd else []
    if names := patterns.paths_outside([*access.read_paths, *cwd], contract.read_paths):
        yield _boundary("filesystem", _("%(environment)s does not allow reading %(names)s."), card, names)
    if names := patterns.paths_outside(access.write_paths, contract.write_paths):
        yield _boundary("filesystem", _("%(environment)s does not allow writing %(names)s."), card, names)
    if names := patterns.hosts_outside(access.hosts, contract.hosts):
        yield _boundary("network", _("%(environment)s does not allow reaching %(names)s."), card, names)
    if card.execution:
        yield from _process_breaches(card, card.execution, contract)


def missing(card: Card, profile: Profile, required: Collection[Part]) -> tuple[str, ...]:
    """Returns the required parts that the card lacks or leaves empty. The catalogue can supply effect and scope."""
    carried = {
        Part.SCOPE: profile.targets,
        Part.EFFECT: card.effect or profile.catalogue_effects,
        Part.EVIDENCE: card.evidence,
        Part.SUCCESS_CRITERIA: card.success_criteria,
        Part.ROLLBACK: card.rollback,
        Part.STOP_CONDITIONS: card.stop_conditions,
        Part.ACCESS: any(vars(card.access).values()),
        Part.EXECUTION: card.execution and card.execution != Execution(),
        Part.REQUESTED_BY: card.requested_by,
    }
    return tuple(part.value for part in Part if part in required and not carried[part])


def _process_breaches(card: Card, execution: Execution, contract: Contract) -> Iterator[Reason]:
    # A process that does not state its mode could be in any.
    modes = [execution.mode] if execution.mode else list(Mode)
    if names := [mode.value for mode in modes if mode not in contract.modes]:
        text = _("%(environment)s does not allow the mode %(names)s.")
        if not execution.mode:
            text = _("The card states no execution mode, and %(environment)s does not allow %(names)s.")
        yield _boundary("mode", text, card, names)
    if execution.sandbox.width > contract.sandbox.width:
        text = _("%(environment)s does not allow the sandbox policy %(names)s.")
        yield _boundary("sandbox", text, card, [execution.sandbox])
    if execution.sandbox is not Sandbox.FULL_ACCESS and execution.enforcement in (None, Enforcement.NONE):
        text = _("The sandbox policy is %(policy)s, but nothing is stated to enforce it.")
        yield reason("sandbox_not_enforced", text, policy=execution.sandbox)


def _boundary(boundary: str, text: str, card: Card, names: list[str]) -> Reason:
    why = reason("boundary_not_satisfied", text, environment=card.environment, names=listed(names))
    return with_fields(why, boundary=boundary)
