import pytest

from approvals.cards import sweep
from approvals.models import User
from approvals.notify import delivery, delivery_threads, dispatch, receivers
from tests.support.mail_server import SENDER, MailServer


@pytest.fixture
def deliver(site, clock, monkeypatch):
    """Lets that much time pass, and then does what a worker would."""
    # The test's own transaction lives on the connection.
    for module in (delivery_threads, delivery):
        monkeypatch.setattr(module, "close_old_connections", lambda: None)

    def deliver(after="1s"):
        clock.advance(after)
        sweep.sweep()
        while dispatch.dispatch():
            pass
        delivery_threads.drain("email")
        delivery_threads.drain("apprise")
        delivery_threads.drain("push")

    return deliver


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.DEFAULT_FROM_EMAIL = "127.0.0.1", server.port, SENDER
        settings.PUBLIC_URL = "http://localhost"
        yield server


@pytest.fixture
def team(shop):
    """Each has an email address."""
    groups = {"ada": "reviewers", "lin": "reviewers", "fay": "finance", "flo": "finance", "oli": "on-call"}
    people = {name: shop.site.person(name, [group]) for name, group in groups.items()}
    for person in User.objects.all():
        receivers.set_email(None, person, f"{person.username}@example.com")
    return people


@pytest.fixture
def heard(smtp, deliver):
    """How each subject that has arrived since the last call begins, by person."""

    def heard(after="3m"):
        smtp.messages.clear()
        deliver(after)
        found = {each["To"][:3]: each["Subject"].split("[Secondkey] ")[1].split(":")[0] for each in smtp.messages}
        assert len(found) == len(smtp.messages)
        return found

    return heard
