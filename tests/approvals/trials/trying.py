"""Starts and ends the trial of the shop's agent, and runs its cards."""

from datetime import timedelta

from django.urls import reverse

from admission.admin.changes import EndTrial, StartTrial
from approvals.models import Agent
from approvals.operations import admin_changes


def start_trial(duration=timedelta(days=7)):
    admin_changes.submit(None, StartTrial(agent="bot", duration=duration))


def end_trial():
    admin_changes.submit(None, EndTrial(agent="bot"))


def address(name):
    return reverse(name, args=[Agent.objects.get(name="bot").pk])


def call(tool, **args):
    return {"environment": "test", "action": {"tool": tool, "args": args}}


def run(shop, body, result="succeeded"):
    """Returns the answer to the preflight."""
    answer = shop.bot.preflight(shop.bot.submit(body)["id"])
    shop.bot.report(answer["id"], result)
    return answer
