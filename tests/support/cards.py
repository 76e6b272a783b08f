"""Cards and matrices for tests that care about the machinery more than the policy."""

import secrets

import yaml


def plain_card(tool="notes.write", **args):
    """A card for the `default` environment that repeats no other."""
    return {"action": {"tool": tool, "args": {"nonce": secrets.token_hex(8)} | args}, "effect": "reversible_write"}


def matrix_with(*rules):
    """A matrix whose one environment, `default`, allows every `plain_card`."""
    contract = {"effects": ["read_only", "reversible_write", "unknown"], "targets": ["*"], "require": []}
    return yaml.safe_dump(
        {
            "environments": {"default": contract},
            "tools": {"*": {"effect": "reversible_write"}},
            "groups": ["reviewers", "on-call"],
            "defaults": {"reviewers": "reviewers"},
            "rules": list(rules),
        }
    )
