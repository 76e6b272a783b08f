"""What colleagues tell each other about a card. None of it is a record, and no agent can read it."""

from django.db import models

from approvals.models.accounts import User
from approvals.models.cards import Card


class Presence(models.Model):
    """One browser tab that shows a card."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="+", db_index=False)
    person = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    tab = models.PositiveIntegerField()
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "person", "tab"], name="one_presence_per_tab")]


class CardClaim(models.Model):
    """A sign that someone is dealing with a card."""

    card = models.OneToOneField(Card, models.PROTECT, primary_key=True, related_name="+")
    holder = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    """It differs from the holder if the card was handed over."""
    until = models.DateTimeField()


class Comment(models.Model):
    card = models.ForeignKey(Card, models.PROTECT, related_name="+")
    by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    text = models.TextField()
    at = models.DateTimeField()


class UnreadMention(models.Model):
    card = models.ForeignKey(Card, models.PROTECT, related_name="+", db_index=False)
    person = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "person"], name="one_unread_mention_per_person")]


class ReadyReason(models.Model):
    """A reason for rejecting that reviewers can pick. They are offered in the order of their ids."""

    text = models.TextField()
