from decimal import Decimal

import pytest
from secondkey_client import Secondkey

MATRIX = """
environments: {default: {effects: reversible_write, require: []}}
tools: {pay: {effect: reversible_write, editable: amount}}
"""


@pytest.mark.parametrize("version", [None, "v1"])
def test_the_block_gets_the_edited_arguments(shared_server, version):
    shared_server.apply_matrix(MATRIX)
    ada, robot = shared_server.person(), shared_server.agent(f"robot-{version}")

    def edit(state):
        if state.status == "requires_approval":
            ada.decide(state.id, "approve", args={"amount": 9007199254740993, "rate": 0.1})

    sk = Secondkey(shared_server.url, robot.token)
    fields = {"editable": True, "read_evidence": lambda: [{"id": "e", "summary": "Seen", "version": version}]}
    with sk.action("pay", {"amount": 900, "rate": Decimal("0.1")}, on_state=edit, **fields) as admitted:
        assert (admitted.args, admitted.edited) == ({"amount": 9007199254740993, "rate": Decimal("0.1")}, True)
    assert admitted.state.data["outcome"]["result"] == "succeeded"
