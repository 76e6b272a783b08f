"""Agents are granted environments by name, outside the matrix. So a matrix that drops a name strands them."""

from collections.abc import Collection, Iterator, Mapping

from admission.matrix import Matrix
from admission.reasons import Reason, listed, reason
from admission.reasons import gettext_noop as _

STRANDED = "agents_stranded"


def stranded(matrix: Matrix, granted: Mapping[str, Collection[str]]) -> Iterator[Reason]:
    """`granted` gives the agents of each environment."""
    for environment in sorted(granted.keys() - matrix.environments.keys()):
        text = _(
            "This matrix has no environment %(environment)s, so it blocks the cards that these agents send there: "
            "%(agents)s. Once it is in force, change the environments that they are granted."
        )
        yield reason(STRANDED, text, environment=environment, agents=listed(sorted(granted[environment]), 20))
