"""The only module that imports the parts of allauth that its documentation does not present as public.

Any release may change them. So before an upgrade, check these names and the underscored methods that
`web.accounts.adapters` and `web.accounts.provider` override or call.
"""

from pkgutil import resolve_name
from typing import Any

from allauth.account.internal.flows.login import get_authentication_records, record_authentication
from allauth.account.internal.stagekit import clear_login
from allauth.account.stages import LoginStageController
from allauth.account.utils import perform_login
from allauth.core import context, ratelimit
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret, validate_totp_code
from allauth.usersessions.internal.flows.sessions import clear_expired

__all__ = ["LoginStageController", "clear_login", "get_authentication_records", "perform_login"]
__all__ += ["clear_expired", "context", "ratelimit", "record_authentication"]
__all__ += ["TOTP", "RecoveryCodes", "generate_totp_secret", "validate_totp_code"]

_LAZY = {
    "webauthn": "allauth.mfa.webauthn.internal.auth",
    "webauthn_forms": "allauth.mfa.webauthn.forms",
    "statekit": "allauth.socialaccount.internal.statekit",
    "OAuth2Error": "allauth.socialaccount.providers.oauth2.client:OAuth2Error",
    "OpenIDConnectProvider": "allauth.socialaccount.providers.openid_connect.provider:OpenIDConnectProvider",
    "OpenIDConnectOAuth2Adapter": "allauth.socialaccount.providers.openid_connect.views:OpenIDConnectOAuth2Adapter",
}


def __getattr__(name: str) -> Any:
    """Imports fido2 and the OIDC client on first use, since they load slowly and most processes never need them."""
    if name not in _LAZY:
        raise AttributeError(name)
    return resolve_name(_LAZY[name])
