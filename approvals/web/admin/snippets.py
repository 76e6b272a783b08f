"""Example commands to paste into a shell. They contain no date and no key, so they work any day and more than once."""

import sys
from shlex import quote


def example(url: str, token: str) -> str:
    return f"{_interpreter(url, token)} -m secondkey_client.example"


def curl(url: str, token: str) -> str:
    return f"""curl {quote(url + "/api/v1/cards")} \\
  -H 'Authorization: Bearer {token}' \\
  -H 'Content-Type: application/json' \\
  -d '{{"action": {{"tool": "notes.write", "args": {{"text": "Hello from curl"}}}}}}'"""


def python(url: str, token: str) -> str:
    return f"""{_interpreter(url, token)} - <<'EOF'
from secondkey_client import Refused, Secondkey

print("Asking. Decide the card in the inbox.")
try:
    with Secondkey().action("notes.write", {{"text": "Hello from Python"}}) as admitted:
        print("Approved:", admitted.args["text"])
except Refused as refusal:
    print(refusal)
EOF"""


def _interpreter(url: str, token: str) -> str:
    # This is the server's interpreter, since the `python` on the reader's PATH may not have the client.
    return f"SECONDKEY_URL={quote(url)} \\\nSECONDKEY_TOKEN={token} \\\n{quote(sys.executable)}"
