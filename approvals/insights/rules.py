"""Statistics for each approval rule in force, to find those that ask needlessly or are approved unread."""

import json
import math
from dataclasses import dataclass, field

from django.db.models import Count, Sum

from admission.policy.matrix import DEFAULTS, Matrix, Route, Rule
from approvals.insights.period import Period
from approvals.models.summaries import Ending, Way, reach_of

FEWEST_CARDS = 30
PERCENT_WELL = 80
FEWEST_TIMED = 10
PERCENT_HASTY = 50
_SUMMED = ("together", "timed", "hasty", "hasty_took", "hasty_needed")


@dataclass
class RuleStats:
    name: str
    rule: Rule | None
    """None for the defaults."""
    asked: int = 0
    """Cards that it put before people under its present filters, apart from those that still wait."""
    well: int = 0
    trouble: int = 0
    """Cards that went badly, whatever the rule's filters were and whether or not a person was asked."""
    rule_sets: set[str] = field(default_factory=set)
    """The values of `Summary.rules` on the cards that went well."""
    together: int = 0
    timed: int = 0
    hasty: int = 0
    hasty_took: float = 0
    hasty_needed: float = 0

    @property
    def is_needless(self) -> bool:
        return not self.trouble and self.well >= FEWEST_CARDS and self.well * 100 >= self.asked * PERCENT_WELL

    @property
    def is_unread(self) -> bool:
        return self.timed >= FEWEST_TIMED and self.hasty * 100 >= self.timed * PERCENT_HASTY

    @property
    def mean_took(self) -> float:
        return self.hasty_took / self.hasty

    @property
    def mean_needed(self) -> float:
        return self.hasty_needed / self.hasty

    @property
    def trouble_not_ruled_out(self) -> float:
        """The 95% upper confidence bound of the rate of trouble, if cards are independent. In percent, rounded up."""
        return math.ceil(1000 * (1 - math.pow(0.05, 1 / self.well))) / 10


def rule_stats(period: Period, matrix: Matrix) -> list[RuleStats]:
    """Returns the statistics of each rule that had a card, those with the most cards that went well first."""
    rules = {DEFAULTS: None} | {rule.name: rule for rule in matrix.rules if rule.route is Route.APPROVAL}
    kinds = period.summaries().exclude(rules="{}").values_list("rules", "way", "ending", "waiting")
    rows = kinds.annotate(cards=Count("*"), **{f"all_{name}": Sum(name) for name in _SUMMED})
    by_name: dict[str, RuleStats] = {}
    for text, way, ending, waiting, count, *sums in rows:
        for name, reach in json.loads(text).items():
            if name not in rules:
                continue
            stats = by_name.setdefault(name, RuleStats(name, rules[name]))
            stats.trouble += count * (ending == Ending.TROUBLE)
            for column, value in zip(_SUMMED, sums, strict=True):
                setattr(stats, column, getattr(stats, column) + value)
            if way == Way.ASKED and not waiting and reach == reach_of(stats.rule):
                stats.asked += count
                if ending == Ending.WELL:
                    stats.well += count
                    stats.rule_sets.add(text)
    return sorted(by_name.values(), key=lambda each: (-each.well, each.name))
