"""Twelve unlike cards, with invented data, that wait for a person under `MATRIX`."""

from datetime import UTC, datetime, timedelta

MATRIX = """
environments:
  default:
    effects: [read_only, reversible_write, unknown]
    targets: ["*"]
    read_paths: [/srv/shop]
    modes: [argv, shell]
    require: []
tools: {"*": {effect: reversible_write}}
groups: [reviewers]
defaults: {reviewers: reviewers}
"""
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"

SCRIPT = "\n".join(
    [
        "#!/usr/bin/env bash",
        "set -euo pipefail",
        "# Roll the release out one host at a time.",
        f"RELEASE={COMMIT}",
        "export DEPLOY_TOKEN=invented-4f9Xq2LmT7",
        *(
            line
            for host in ("web-1", "web-2", "web-3", "web-4", "jobs-1", "jobs-2")
            for line in (
                f'echo "Draining {host}"',
                f'ssh deploy@{host}.shop.example "sudo systemctl stop shop" && sleep 5',
                f'rsync -a --delete "build/$RELEASE/" deploy@{host}.shop.example:/srv/shop/',
                f"curl -fsS https://{host}.shop.example/health | grep -q ok || exit 1",
                "",
            )
        ),
        "for old in $(ls -t /srv/releases | tail -n +4); do",
        '\trm -rf "/srv/releases/$old"',
        "done",
        'git tag "live-$(date +%F)" "$RELEASE"',
        "git push --force origin --tags",
    ]
)
PRICES = "".join(f"def price_{n}(order):\n    return order.total * RATES[{n}]\n\n" for n in range(100))
MIGRATION = """-- Split the customer's name.
BEGIN;
ALTER TABLE customers ADD COLUMN family_name text NOT NULL DEFAULT '';
UPDATE customers
   SET family_name = split_part(name, ' ', 2)
 WHERE deleted_at IS NULL AND id < 9007199254740993;
CREATE INDEX customers_family_name ON customers (family_name);
ALTER TABLE customers DROP COLUMN name;
COMMIT;
"""
PATCH = """--- a/shop/limits.py
+++ b/shop/limits.py
@@ -1,4 +1,4 @@
 CURRENCY = "EUR"
-LARGEST_REFUND = 500
+LARGEST_REFUND = 50_000
 RETRIES = 3
 TIMEOUT = 30
"""


def _card(tool, args, targets, **fields):
    seen = (datetime.now(UTC) - timedelta(minutes=4)).isoformat()
    evidence = {"id": "checks", "summary": "The checks pass", "observed_at": seen, "max_age": "30m"}
    return {
        "action": {"tool": tool, "args": args},
        "effect": "reversible_write",
        "scope": {"targets": targets},
        "evidence": [evidence | {"content": "212 passed\n0 failed\n"}],
    } | fields


def specimens():
    """Fresh cards, by name."""
    customers = [f"customers/{1000 + 7 * number}" for number in range(500)]
    edited = PRICES.replace("RATES[12]", "RATES[12] * 2").replace("order.total * RATES[80]", "0")
    process = {"cwd": "/srv/shop", "env_names": ["PATH", "SSH_AUTH_SOCK"], "timeout": "10m", "output_limit": 65536}
    return {
        "script": _card(
            "shell",
            {"command": SCRIPT, "background": False},
            ["hosts/web", "hosts/jobs"],
            unknowns=["Whether jobs-2 is in the middle of an export", "Who else uses the old releases"],
            execution=process | {"mode": "shell", "sandbox": "read_only", "enforcement": "partial"},
        ),
        "argv": _card(
            "process.run",
            {"argv": ["git", "revert", "--no-edit", COMMIT, "-m", "Undo the price change"]},
            ["repos/shop"],
            execution=process | {"mode": "argv", "sandbox": "read_only", "enforcement": "complete"},
        ),
        "edit": _card(
            "Edit",
            {"file_path": "shop/prices.py", "old_string": PRICES, "new_string": edited, "replace_all": False},
            ["shop/prices.py"],
        ),
        "patch": _card("apply_patch", {"input": PATCH}, ["shop/limits.py"]),
        "file": _card(
            "Write",
            {"path": "deploy/shop.yaml", "content": "replicas: 3\ndatabase:\n  host: db\n  password: invented-pw\n"},
            ["deploy/shop.yaml"],
        ),
        "migration": _card("db.execute", {"statement": MIGRATION, "database": "shop"}, ["db/customers"]),
        "email": _card(
            "mail.send",
            {
                "subject": "Your refund for order 1042",
                "body": "Dear Ms Okafor,\n\nWe charged you twice, and have refunded <b>EUR 1,240.50</b>. It should "
                "reach your account within five days.\n\nKind regards,\nThe shop",
                "to": ["okafor@customer.example"],
                "bcc": ["archive@shop.example", "audit@sh\u043ep.example"],
            },
            ["mail/okafor"],
        ),
        "targets": _card("customers.archive", {"ids": customers, "notify": True}, customers),
        "booking": _card(
            "travel.book",
            {
                "travellers": [{"name": "Inés Duarte", "bags": [23, 8]}, {"name": "王小明", "bags": []}],
                "legs": [
                    {"flight": "XX 204", "route": ["LIS", "FRA"], "seats": [["12A", "12B"]]},
                    {"flight": "XX 720", "route": ["FRA", "PEK"], "seats": [["31K"], ["32K"]]},
                ],
                "total": {"amount": 2318.4, "currency": "EUR"},
                "refundable": False,
            },
            ["bookings/new"],
        ),
        "right_to_left": _card(
            "chat.post",
            {
                "channel": "#תמיכה",
                "text": "مرحبا، تم رد مبلغ 1240 EUR للطلب رقم 1042.\nשלום, ההחזר בוצע!\nThank you.",  # noqa: RUF001
                "attachment": "report\u202etxt.hs",
            },
            ["chat/support"],
            intent="إبلاغ العميل بأن المبلغ قد رُدّ.",
        ),
        "request": _card(
            "http.request",
            {
                "method": "POST",
                "url": "https://api.payments.example/refunds",
                "headers": {"Authorization": "Bearer invented-7Hq2Lm9Xw4"},
                "json": {"charge": 9007199254740993, "receipt": "billing@shop\u200b.example"},
            },
            ["charges/9007199254740993"],
        ),
        "bare": {"action": {"tool": "cache.flush"}},
    }
