"""The lowest version of each dependency that the manifests allow is one that works."""

import re
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from tests.support.paths import ROOT

SERVER, CLIENT = (tomllib.loads((ROOT / each / "pyproject.toml").read_text())["project"] for each in (".", "client"))
# A path through each library whose floor can be wrong without any import failing.
CHECKS = (
    "tests/approvals/cards/receipts/test_example_service.py::test_a_receipt_works_once_and_only_for_its_call",
    "tests/approvals/notify/notices/test_repeats.py::test_a_target_that_works_gets_one_copy_while_another_fails",
    "tests/approvals/notify/delivery/test_outbound.py::test_a_redirect_is_not_followed",
    "tests/admission/policy/test_starter_coding.py",
    "tests/client/adapters/test_claude_agent.py::test_an_edit_replaces_the_input_and_the_model_is_told",
    "tests/client/adapters/test_langchain.py::TestManual",
    "tests/client/adapters/test_openai_agents.py::TestManual",
    "tests/client/adapters/test_pydantic_ai.py::test_the_manuals_five_lines_run_an_approved_call_as_validated",
    "tests/client/adapters/test_mcp.py::test_the_manuals_settings_then_a_lost_server_then_leaving",
)


def floors():
    extras = [text for extra in CLIENT["optional-dependencies"].values() for text in extra]
    for needed in map(Requirement, [*SERVER["dependencies"], *extras]):
        if not needed.marker or needed.marker.evaluate():
            yield from (f"{needed.name}=={each.version}" for each in needed.specifier if each.operator == ">=")


def run(*argv):
    result = subprocess.run([str(word) for word in argv], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("check", CHECKS)
def test_each_check_still_exists(check):
    """Finds a renamed test in `make test`, long before the slow test below would."""
    path, _colons, name = check.partition("::")
    assert re.search(rf"^(def|class) {name or 'test_[a-z_]+'}\b", (ROOT / path).read_text(), re.MULTILINE)


@pytest.mark.install
def test_the_server_and_the_clients_extras_work_at_their_floors(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    # The test tools are borrowed, and so is each package already at its floor. What pip installs comes first.
    (site_packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    extras = ",".join(CLIENT["optional-dependencies"])
    install = (sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile")

    run(*install, ROOT, f"{ROOT}/client[{extras}]", *floors())

    run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}", *CHECKS)
