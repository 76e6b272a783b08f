import re
from typing import Any

from django.db import migrations, models

from approvals.db.fields import HexField, RowIdField

_HASHES = ("digest", "hash", "mac")
_HEX = "^([0-9a-f][0-9a-f])*$"


def _to_bytes(text: bytes) -> bytes:
    return bytes.fromhex(text.decode()) if re.fullmatch(_HEX.encode(), text) else text


def store_hashes_as_bytes(_apps: Any, editor: Any) -> None:
    """Converts the hashes. A value that was tampered with stays wrong for `audit verify`, and stops no upgrade."""
    if editor.connection.vendor == "sqlite":
        editor.connection.connection.create_function("to_bytes", 1, _to_bytes)
        # Python would refuse damaged text that is not UTF-8, so it gets the bytes.
        changes = ", ".join(f"{each} = to_bytes(CAST({each} AS BLOB))" for each in _HASHES)
        editor.execute(f"UPDATE approvals_chainlink SET {changes}")
        # A row id must be an integer, so a link with any other position goes far beyond the chain's end.
        editor.execute(f"UPDATE approvals_chainlink SET position = rowid + {2**62} WHERE typeof(position) != 'integer'")
    else:
        change = (
            "ALTER {0} TYPE bytea USING CASE WHEN {0} ~ '{1}' THEN decode({0}, 'hex') ELSE convert_to({0}, 'UTF8') END"
        )
        editor.execute(f"ALTER TABLE approvals_chainlink {', '.join(change.format(each, _HEX) for each in _HASHES)}")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0030_inbox_keys")]

    operations = [
        migrations.SeparateDatabaseAndState(
            [migrations.RunPython(store_hashes_as_bytes)],
            [migrations.AlterField("chainlink", each, HexField()) for each in _HASHES],
        ),
        # SQLite rebuilds the table for this, which also declares the hashes' new type and packs the rows.
        migrations.AlterField("chainlink", "position", RowIdField(primary_key=True, serialize=False)),
        migrations.RemoveIndex("card", "cards_by_key"),
        migrations.AlterField(
            "admission",
            "standing",
            models.ForeignKey("approvals.standingapproval", models.PROTECT, "admissions", null=True, db_index=False),
        ),
        migrations.AddIndex(
            "admission",
            models.Index(fields=["standing"], condition=models.Q(standing__isnull=False), name="uses_of_standing"),
        ),
    ]
