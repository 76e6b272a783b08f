"""Stand-ins for a person's authenticator app and for an OIDC provider."""

import contextlib
import threading
import time
import warnings
from base64 import b32decode, urlsafe_b64encode
from hashlib import sha256

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.support.callers import http_client


def totp(secret, steps_ahead=0):
    return TOTP(b32decode(secret.replace(" ", "")), 6, SHA1(), 30).generate(time.time() + 30 * steps_ahead).decode()


class Provider:
    def __init__(self, url):
        self.url = url
        self.reset()

    def reset(self):
        self.metadata = {}
        """Replaces entries of the discovery document. None removes one."""
        self.accepts_client = lambda request: True
        self.token_requests = 0

    def knows(self, subject, groups, **claims):
        """Adds a user. An `auth_time` among the claims replaces the mock's own, which is always the present."""
        with http_client(self.url) as http:
            sent = {"preferred_username": subject, "groups": groups} | claims
            http.put(f"/users/{subject}", json=sent).raise_for_status()


@contextlib.contextmanager
def running_provider():
    """Runs oidc-provider-mock on loopback. It ignores PKCE and takes any client, so those checks are added."""
    import flask
    from werkzeug.serving import make_server

    with warnings.catch_warnings(record=True):
        import oidc_provider_mock

    app, challenges = oidc_provider_mock.app(require_nonce=True), set()

    @app.before_request
    def check_client_and_pkce():
        request = flask.request
        if request.args.get("code_challenge_method") == "S256":
            challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            provider.token_requests += 1
            if not provider.accepts_client(request):
                return {"error": "invalid_client"}, 401
            digest = sha256(request.form.get("code_verifier", "").encode()).digest()
            if urlsafe_b64encode(digest).decode().rstrip("=") not in challenges:
                return {"error": "invalid_grant"}, 400
        return None

    @app.after_request
    def edit_metadata(response):
        if flask.request.path == "/.well-known/openid-configuration":
            edited = response.json | provider.metadata
            return flask.jsonify({name: value for name, value in edited.items() if value is not None})
        return response

    server = make_server("127.0.0.1", 0, app, threaded=True)
    provider = Provider(f"http://127.0.0.1:{server.server_port}")
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield provider
    finally:
        server.shutdown()
        server.server_close()
