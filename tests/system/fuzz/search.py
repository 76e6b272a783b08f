"""`python -m tests.system.fuzz.search TARGET SECONDS` runs atheris on one target. Further arguments go to libFuzzer."""

import sys
import tempfile
from pathlib import Path

import atheris

from tests.system.fuzz import targets

FOUND = Path(tempfile.gettempdir(), "secondkey-fuzz")
LIMITS = ["-max_len=2048", "-timeout=10", "-rss_limit_mb=1024"]


def main(name, seconds, *options):
    with atheris.instrument_imports(include=["admission", "approvals", "secondkey_client"]):
        target = targets.load(name)
    # Kept, so that a later run goes on from here.
    (corpus := FOUND / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = FOUND / f"{name}.dict"
    words.write_text(
        "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in target.WORDS)
    )
    run = [f"-max_total_time={seconds}", f"-dict={words}", f"-artifact_prefix={FOUND / name}-", "-verbosity=0"]
    atheris.Setup([sys.argv[0], *LIMITS, *run, "-print_final_stats=1", *options, str(corpus)], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
