"""What an admin does on the pages."""

from approvals.audit import verify
from approvals.audit.chain import Walk
from approvals.models import Agent, Event, Proposal, User
from approvals.notify import dispatch
from tests.approvals.web.reading import Page

NEW_PASSWORD = "a password of my own"


def post(person, path, **fields):
    return Page(person, person.http.post(path, data=fields, follow_redirects=True))


def user(name):
    return User.objects.get(username=name)


def change_person(admin, name, do, **fields):
    return post(admin, f"/admin/people/{user(name).pk}", do=do, **fields)


def change_agent(admin, name, do, **fields):
    return post(admin, f"/admin/agents/{Agent.objects.get(name=name).pk}", do=do, **fields)


def invite(admin, name="kim", role="reviewer", **fields):
    return post(admin, "/admin/people", do="invite", username=name, role=role, **fields)


def answer(admin, do="confirm"):
    return post(admin, Proposal.objects.latest("id").get_absolute_url(), do=do)


def shown(page, id_="secret"):
    return page[id_].split()[0]


def use_link(site, link, password=NEW_PASSWORD, **fields):
    http = site.anonymous()
    page = Page(None, http.get(link))
    if page.status != 200:
        return page
    sent = page.root.hidden_fields | {"password": password, "password_again": password} | fields
    return Page(None, http.post(link, data=sent, follow_redirects=True))


def is_signed_in(person):
    return person.http.get("/").status_code == 200


def latest_event():
    return Event.objects.filter(card=None).exclude(type="signed_in").values_list("type", "actor").latest("id")


def verify_audit_log():
    dispatch.dispatch_backlog()
    verify.verify(Walk())
