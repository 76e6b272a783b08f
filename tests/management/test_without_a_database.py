from tests.support.server import Server
from tests.support.shop import MATRIX


def test_a_command_in_the_wrong_directory_begins_no_second_installation(tmp_path):
    server = Server(tmp_path)
    result = server.cli("agent", "add", "bot", "--environment=default", check=False)
    assert (result.returncode, result.stdout, "secondkey migrate" in result.stderr) == (1, "", True)
    assert server.cli("matrix", "check", "-", stdin=MATRIX).stdout == "The matrix is valid.\n"
    assert not server.data_dir.exists()
