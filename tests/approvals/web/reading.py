"""Pages as a person without JavaScript uses them: read the text, fill in a form that is there, and send it."""

import re
from html.parser import HTMLParser

_VOID = {"br", "hr", "img", "input", "link", "meta"}


class Element:
    def __init__(self, tag="", attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __iter__(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child

    def _raw_text(self):
        return "".join(child if isinstance(child, str) else child._raw_text() for child in self.children)

    @property
    def text(self):
        return re.sub(r"[ \n]+", " ", self._raw_text()).strip()

    def part(self, id_):
        return next((each for each in self if each.attributes.get("id") == id_), None)

    def with_class(self, name):
        return [each for each in self if name in each.attributes.get("class", "").split()]

    @property
    def hidden_fields(self):
        inputs = (each.attributes for each in self if each.attributes.get("type") == "hidden")
        return {each["name"]: each["value"] for each in inputs}


class Page(HTMLParser):
    def __init__(self, person, response):
        super().__init__()
        self.person, self.response, self.status = person, response, response.status_code
        self.root = Element()
        self._open = [self.root]
        self.feed(response.text)

    def handle_starttag(self, tag, attrs):
        element = Element(tag, attrs)
        self._open[-1].children.append(element)
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        assert self._open.pop().tag == tag, f"</{tag}> closes another element"

    def handle_data(self, data):
        self._open[-1].children.append(data)

    def __contains__(self, words):
        return words in self.root.text

    def __getitem__(self, id_):
        return self.root.part(id_).text

    def __repr__(self):
        return f"<{self.status} {self.root.text}>"

    @property
    def path(self):
        return self.response.url.path

    @property
    def listed(self):
        """The ids of the cards in the queue."""
        return [each.attributes["id"].removeprefix("item-") for each in self.root.with_class("item")]

    @property
    def offered(self):
        forms = (each for each in self.root if each.tag == "form")
        return {each.hidden_fields["decision"]: each for each in forms if "decision" in each.hidden_fields}

    def decide(self, decision, headers=None, **typed):
        form = self.offered[decision]
        sent = form.hidden_fields | typed
        response = self.person.http.post(form.attributes["action"], data=sent, headers=headers, follow_redirects=True)
        return Page(self.person, response)

    def live_update(self):
        """What a live update would bring to this page."""
        seen = {each.attributes["name"]: each.attributes["value"] for each in self.root.with_class("seen")}
        return Page(self.person, self.person.http.get("/live", params=seen | {"wait": 25}))


def visit(person, path="/"):
    return Page(person, person.http.get(path, follow_redirects=True))


def open_card(person, card):
    return visit(person, f"/cards/{card['id']}")
