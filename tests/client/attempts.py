import pytest


def refusal(action, kind):
    """Enters an action whose body must not run, and returns what it raised."""
    with pytest.raises(kind) as raised, action:
        pytest.fail("The body ran.")
    return raised.value


def run(action):
    """Enters an action whose body must run."""
    with action as admitted:
        return admitted
