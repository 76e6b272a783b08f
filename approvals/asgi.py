"""What uvicorn serves: Django in a fixed pool of threads, behind the wrapper that parks waiting requests."""

import gc
import os
import sys
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from approvals.config import environment, logs

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "approvals.config.settings")
_django = get_wsgi_application()
logs.take_over_stderr()
# Imports every view now, so that the first caller does not wait for that.
get_resolver().check()

from approvals.live import bounds, connections  # noqa: E402
from approvals.live.access_log import AccessLog  # noqa: E402
from approvals.live.long_poll import LongPollMiddleware  # noqa: E402
from approvals.live.refusals import RefusePlainHttp  # noqa: E402
from approvals.live.threads import Threads  # noqa: E402
from approvals.web.accounts import credentials  # noqa: E402 - these need Django's apps loaded.

_bounds = bounds.Bounds(
    threads=settings.THREADS, connections=connections.capacity(), open_cards=settings.MAX_OPEN_CARDS
)
_gate = LongPollMiddleware(Threads(_django, settings.THREADS + bounds.RESERVED_THREADS), _bounds, credentials.look_up)
_behind_proxies: Any = ProxyHeadersMiddleware(_gate, settings.TRUSTED_PROXIES)  # type: ignore[arg-type]
if settings.SECURE_SSL_REDIRECT and environment.Unsafe.HTTP not in environment.read().allowed_unsafe:
    _behind_proxies.app = RefusePlainHttp(_gate, settings.PUBLIC_URL, _behind_proxies.trusted_hosts)
application = AccessLog(_behind_proxies, _behind_proxies.trusted_hosts)

# All that is loaded by now lasts, and a full collection would hold up a request to walk through it.
gc.collect()
gc.freeze()
# At the usual 700, the young objects of each request are walked several times before they die.
gc.set_threshold(20_000)
# The event loop and the reserved threads wait this long for each busy thread, after every system call.
sys.setswitchinterval(0.001)
