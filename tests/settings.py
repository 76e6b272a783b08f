"""The product's settings, with a database and a data directory that belong to this test run alone."""

import atexit
import os
import secrets
import shutil
import tempfile

_directory = tempfile.mkdtemp(prefix="secondkey-tests-")
atexit.register(shutil.rmtree, _directory, ignore_errors=True)

# A developer's own settings must not lend the tests a real database or Redis.
for _name in [name for name in os.environ if name.startswith("SECONDKEY_") and not name.startswith("SECONDKEY_TEST_")]:
    del os.environ[_name]
os.environ |= {
    "SECONDKEY_DATA_DIR": _directory,
    "SECONDKEY_SECRET_KEY": secrets.token_urlsafe(48),
    "SECONDKEY_DATABASE_URL": os.environ.get("SECONDKEY_TEST_DATABASE_URL", ""),
    "SECONDKEY_THREADS": "16",
}

from approvals.config.settings import *  # noqa: E402, F403
from approvals.config.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because threads must race through connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(_directory, "test.sqlite3")}
else:
    # Most tests run inside one transaction, which is idle while they compute.
    DATABASES["default"]["OPTIONS"]["options"] = "-c idle_in_transaction_session_timeout=0"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
