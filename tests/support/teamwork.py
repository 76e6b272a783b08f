"""Sends what the team's part of a card's page sends."""

from tests.approvals.web.reading import Page


def take_part(person, card, do, **fields):
    return Page(person, person.http.post(f"/cards/{card['id']}/team", data={"do": do} | fields, follow_redirects=True))


def here(person, card, **fields):
    return person.http.post(f"/cards/{card['id']}/presence", data=fields)
