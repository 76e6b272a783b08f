"""The editor and the `matrix` command, as an admin without JavaScript uses them."""

import io
import tempfile

from django.core.management import call_command

from tests.approvals.web.reading import Page, visit

RULE, YAML, REVIEW, TRY = (f"/matrix/draft/{name}" for name in ("rule", "yaml", "review", "try"))
LARGE = f"{RULE}?name=large-refunds"


def send(page, having="seen", headers=None, action=None, follow=True, **typed):
    """Sends the last form that has this field, or this action, as a browser would."""
    form = [each for each in page.root if each.tag == "form" and any(x.attributes.get("name") == having for x in each)]
    if action:
        form = [each for each in page.root if each.tag == "form" and each.attributes.get("action") == action]
    data = {}
    for each in form[-1]:
        given = each.attributes
        if each.tag == "textarea":
            value = each._raw_text().removeprefix("\n").replace("\n", "\r\n")
        elif each.tag == "select":
            value = next((x for x in each if "selected" in x.attributes), next(iter(each))).attributes["value"]
        elif each.tag == "input" and (given["type"] not in ("checkbox", "radio", "file") or "checked" in given):
            value = given.get("value", "on" if "checked" in given else "")
        else:
            continue
        data.setdefault(given["name"], []).append(value)
    url, files = form[-1].attributes.get("action", page.response.url), typed.pop("files", None)
    response = page.person.http.post(url, data=data | typed, files=files, headers=headers, follow_redirects=follow)
    return Page(page.person, response)


def save(page, having="seen", **typed):
    """Sends a form that must be accepted, without loading the page that follows or keeping its messages."""
    assert send(page, having, follow=False, **typed).status == 302
    page.person.http.cookies.delete("messages")


def publish_draft(person):
    save(visit(person, REVIEW), note="Because", backtested="on")


def draft(person):
    return person.http.get("/matrix/draft/export").text


def publish(page):
    return send(page, note="Because", backtested="on")


def command(action, text=None, *options):
    """What `secondkey matrix` prints for a file with this text, warnings included."""
    out = io.StringIO()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml") as file:
        file.write(text or "")
        file.flush()
        call_command("matrix", action, *([file.name] if text else []), *options, stdout=out, stderr=out)
    return out.getvalue()
