import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0041_push"),
    ]

    operations = [
        migrations.AlterField(
            model_name="receiver",
            name="kind",
            field=models.CharField(
                choices=[
                    ("email", "Email"),
                    ("apprise", "Chat or push"),
                    ("webhook", "Webhook"),
                    ("push", "Web Push"),
                    ("slack", "Slack"),
                ],
                max_length=8,
            ),
        ),
        migrations.CreateModel(
            name="SlackChannel",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("groups", models.ManyToManyField(related_name="slack_channels", to="approvals.group")),
                (
                    "receiver",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_channel",
                        to="approvals.receiver",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SlackMessage",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("was_tried", models.BooleanField(default=False)),
                ("ts", models.CharField(blank=True, max_length=32)),
                ("shown", models.CharField(blank=True, max_length=32)),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.card",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="approvals.slackchannel",
                    ),
                ),
                (
                    "counted_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="counted",
                        to="approvals.slackmessage",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("counted_in", None)), fields=["channel", "at"], name="slack_messages_by_age"
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("card", "channel"), name="one_slack_message_per_card")],
            },
        ),
    ]
