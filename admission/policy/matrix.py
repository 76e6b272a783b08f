"""The approval matrix: environment contracts, the tool catalogue and the rules."""

from datetime import timedelta
from functools import cached_property, partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from admission.base import limits, patterns
from admission.base.reasons import phrase
from admission.base.schema import Choice, Document, Duration, Many, Name, NonEmptyText, PathText
from admission.card.document import Card, Effect, Mode, Sandbox
from admission.policy import conditions

DEFAULTS = "defaults"
"""The name under which `defaults` act as an approval rule."""
STARTER_GROUP = "reviewers"
SIMULATED_AGENT = "any-agent"
APPROVAL_KEYS = ("reviewers", "count", "independent", "escalate", "standing_for", "signed_in_within")
"""The keys of a rule that mean something only if it asks people."""


class Route(Choice):
    AUTO = "auto"
    APPROVAL = "approval"
    BLOCK = "block"


class Part(Choice):
    """Something that a card can be required to carry."""

    SCOPE = "scope"
    EFFECT = "effect"
    EVIDENCE = "evidence"
    SUCCESS_CRITERIA = "success_criteria"
    ROLLBACK = "rollback"
    STOP_CONDITIONS = "stop_conditions"
    ACCESS = "access"
    EXECUTION = "execution"
    REQUESTED_BY = "requested_by"


def _empty_if_null(value: Any) -> Any:
    return {} if value is None else value


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [_empty_if_null(value)]


class Contract(Document):
    """What may be done, touched and used in an environment. A list that is left out allows nothing."""

    purpose: str = ""
    effects: Many[Effect] = ()
    targets: Many[PathText] = ()
    credential_scopes: Many[PathText] = ()
    read_paths: Many[PathText] = ()
    write_paths: Many[PathText] = ()
    hosts: Many[PathText] = ()
    modes: Many[Mode] = ()
    sandbox: Sandbox = Sandbox.READ_ONLY
    require: Many[Part] = (Part.SCOPE, Part.EFFECT, Part.EVIDENCE, Part.SUCCESS_CRITERIA)
    verify: bool = False


class Entry(Document):
    """An entry of the catalogue: what the admin knows of a tool."""

    never_null = frozenset({"when"})

    effect: Effect | None = None
    note: str = ""
    when: Annotated[NonEmptyText, AfterValidator(partial(conditions.check, use="entry_condition"))] | None = None
    targets: Annotated[NonEmptyText, AfterValidator(partial(conditions.check, use="entry_targets"))] | None = None
    require: Many[Part] = ()
    editable: Many[Name] = ()


class Step(Document):
    after: Duration
    to: Name | None = None
    """The group that becomes eligible too. Without one, the step is a reminder."""


class Limit(Document):
    count: Annotated[int, Field(ge=0, le=10**9)]
    per: Duration


Count = Annotated[int, Field(ge=1, le=1000)]
Steps = Annotated[tuple[Step, ...], Field(max_length=50)]
Threshold = Annotated[int, Field(ge=0, le=1000)]


class Defaults(Document):
    reviewers: Name = STARTER_GROUP
    count: Count = 1
    independent: bool = False
    escalate: Steps = ()
    expire_after: Duration = timedelta(hours=24)
    valid_for: Duration = timedelta(hours=1)
    report_within: Duration = timedelta(hours=1)
    max_evidence_age: Duration = timedelta(hours=24)
    require: Many[Part] = ()
    failure_threshold: Threshold = 3
    standing_for: Duration | None = None
    signed_in_within: Duration | None = None


class Rule(Document):
    never_null = frozenset({"tools", "environments", "agents", "effects", "when"})

    name: Name
    note: str = ""
    route: Route
    tools: Many[Name] | None = None
    environments: Many[Name] | None = None
    agents: Many[Name] | None = None
    effects: Many[Effect] | None = None
    when: Annotated[NonEmptyText, AfterValidator(partial(conditions.check, use="rule_condition"))] | None = None
    reviewers: Name | None = None
    count: Count | None = None
    independent: bool | None = None
    escalate: Steps | None = None
    expire_after: Duration | None = None
    valid_for: Duration | None = None
    report_within: Duration | None = None
    max_evidence_age: Duration | None = None
    require: Many[Part] | None = None
    failure_threshold: Threshold | None = None
    standing_for: Duration | None = None
    signed_in_within: Duration | None = None
    limit: Limit | None = None
    sample: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _keys_fit_the_route(self) -> Self:
        for key in ("limit", "sample"):
            if getattr(self, key) is not None and self.route is not Route.AUTO:
                raise ValueError(phrase("Only a rule with 'route: auto' can have a '%(key)s'.", key=key))
        return self

    def settings(self, defaults: Defaults) -> Defaults:
        """The rule's own settings, and from `defaults` what it leaves out."""
        own = {name: getattr(self, name) for name in Defaults.model_fields}
        return defaults.model_copy(update={name: value for name, value in own.items() if value is not None})


class Routed(Choice):
    """The statuses that routing can give a new card."""

    AUTO_CANDIDATE = "auto_candidate"
    REQUIRES_APPROVAL = "requires_approval"
    NEEDS_EVIDENCE = "needs_evidence"
    BLOCKED = "blocked"


class Sample(Document):
    """A card and the status that it must get, with no history and its evidence taken as fresh."""

    name: Name
    card: Card
    status: Routed
    asks: dict[Name, Count] | None = None
    """Each group that must be asked, and how many of it. Left out, any."""
    agent: Name = SIMULATED_AGENT
    """For rules that name agents."""


class Matrix(Document):
    environments: dict[Name, Annotated[Contract, BeforeValidator(_empty_if_null)]] = {}
    tools: dict[Name, Annotated[tuple[Entry, ...], BeforeValidator(_one_or_many)]] = {}
    groups: Many[Name] = ()
    defaults: Defaults = Defaults()
    rules: Annotated[tuple[Rule, ...], Field(max_length=limits.RULES)] = ()
    tests: Many[Sample] = ()

    def rules_for(self, tool: str) -> list[Rule]:
        """Returns the rules whose `tools` filter matches this tool."""
        return [self.rules[place] for place in sorted(self._rule_indexes[0].places(tool))]

    def rules_in(self, environment: str) -> list[Rule]:
        """Returns the rules whose `environments` filter matches this environment."""
        return [self.rules[place] for place in sorted(self._rule_indexes[1].places(environment))]

    def rules_naming(self, tool: str, environment: str, agent: str) -> list[Rule]:
        """Returns the rules whose filters match all three names. No other can apply, so no other is evaluated."""
        places, *others = sorted(
            (index.places(name) for index, name in zip(self._rule_indexes, (tool, environment, agent), strict=True)),
            key=len,
        )
        return [self.rules[place] for place in sorted(places.intersection(*others))]

    def patterns_for(self, tool: str) -> list[str]:
        names, index = self._catalogue_index
        return [names[place] for place in sorted(index.places(tool))]

    def environments_matching(self, pattern: str) -> list[str]:
        return self._environment_names.matching(pattern)

    @cached_property
    def _environment_names(self) -> patterns.NameIndex:
        return patterns.NameIndex(self.environments)

    @cached_property
    def _rule_indexes(self) -> list[patterns.PatternIndex]:
        keys = ("tools", "environments", "agents")
        return [patterns.PatternIndex(getattr(rule, key) or ("*",) for rule in self.rules) for key in keys]

    @cached_property
    def _catalogue_index(self) -> tuple[list[str], patterns.PatternIndex]:
        return list(self.tools), patterns.PatternIndex((pattern,) for pattern in self.tools)

    def approval_settings(self) -> list[tuple[str, Defaults]]:
        """Each name under which people can be asked, with its settings."""
        rules = [(rule.name, rule.settings(self.defaults)) for rule in self.rules if rule.route is Route.APPROVAL]
        return [(DEFAULTS, self.defaults), *rules]
