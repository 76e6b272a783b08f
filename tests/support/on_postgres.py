"""`python -m tests.support.on_postgres [PYTEST ARGUMENTS]` runs pytest with Django's test database on PostgreSQL."""

import os
import subprocess
import sys

from tests.support.postgres import MISSING, postgres_is_available, running_postgres


def main():
    if not postgres_is_available():
        if os.environ.get("CI"):
            return MISSING
        print(f"Skipped the database tests on PostgreSQL: {MISSING}")
        return 0
    with running_postgres() as postgres:
        environment = os.environ | {"SECONDKEY_TEST_DATABASE_URL": postgres.url}
        return subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
