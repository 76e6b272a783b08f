"""The limits that Slack documents for messages and forms. Each check raises `Refused`, as Slack would answer."""

import json

_TEXT_OF_BLOCK = {"section": 3000, "header": 150}
# Slack does not document this one. People report that messages fail at about this size.
_WHOLE_MESSAGE = 13_000


class Refused(Exception):
    """Its text is the `error` of Slack's answer."""

    def __init__(self, error, detail=""):
        super().__init__(error)
        self.detail = detail


def check_message(text, blocks):
    if not (text or blocks):
        raise Refused("no_text")
    if len(text or "") > 4000:
        raise Refused("msg_too_long")
    _check_blocks(blocks or [], 50)
    if len(json.dumps(blocks, ensure_ascii=False)) > _WHOLE_MESSAGE:
        raise Refused("msg_blocks_too_long")


def check_view(view):
    _need(view.get("type") == "modal" and "title" in view, "a view is a modal with a title")
    for name in ("title", "submit", "close"):
        if name in view:
            _check_text(view[name], 24, plain=True)
    _need(len(view.get("private_metadata", "")) <= 3000, "private_metadata is too long")
    _need(len(view.get("callback_id", "")) <= 255, "callback_id is too long")
    _need("submit" in view or all(each["type"] != "input" for each in view["blocks"]), "inputs need a submit button")
    _check_blocks(view["blocks"], 100)


def _check_blocks(blocks, most):
    _need(len(blocks) <= most, f"more than {most} blocks")
    _check_ids(blocks, "block_id")
    for block in blocks:
        kind = block["type"]
        _need(kind in ("section", "header", "context", "actions", "input", "divider"), f"unknown block {kind}")
        if kind in _TEXT_OF_BLOCK and not block.get("fields"):
            _need("text" in block, "a block lacks its text")
        if "text" in block:
            _check_text(block["text"], _TEXT_OF_BLOCK[kind], plain=kind == "header")
        _need(len(block.get("fields", ())) <= 10, "more than 10 fields")
        for field in block.get("fields", ()):
            _check_text(field, 2000)
        if kind == "context":
            _need(0 < len(block["elements"]) <= 10, "a context has 1 to 10 elements")
            for each in block["elements"]:
                _check_text(each, 3000)
        if kind == "actions":
            _need(0 < len(block["elements"]) <= 25, "actions have 1 to 25 elements")
            _check_ids(block["elements"], "action_id")
        if kind == "input":
            _check_text(block["label"], 2000, plain=True)
        for element in elements_of(block):
            _check_element(element)


def elements_of(block):
    """The parts of a block that a person can use."""
    listed = block["elements"] if block["type"] == "actions" else []
    return [*listed, *(block[name] for name in ("accessory", "element") if name in block)]


def _check_element(element):
    if element["type"] == "button":
        _check_text(element["text"], 75, plain=True)
        _need(0 < len(element.get("value", "-")) <= 2000, "a button's value has 1 to 2000 characters")
        url = element.get("url", "https://")
        _need(len(url) <= 3000 and url.startswith(("http://", "https://")), "a button's url is not valid")
    _need(element.get("max_length", 1) <= 3000, "max_length is above 3000")
    _need(element["type"] == "static_select" or len(element.get("options", ())) <= 10, "more than 10 options")
    for option in element.get("options", ()):
        _check_text(option["text"], 75)
        _need(len(option["value"]) <= 150, "an option's value is too long")


def _check_ids(items, key):
    ids = [each[key] for each in items if key in each]
    _need(len(ids) == len(set(ids)) and all(0 < len(each) <= 255 for each in ids), f"a {key} is repeated or too long")


def _check_text(text, most, plain=False):
    _need(text["type"] == "plain_text" or (text["type"] == "mrkdwn" and not plain), "the wrong type of text")
    # The stricter reading of "characters": an emoji counts twice.
    _need(0 < len(text["text"].encode("utf-16-le")) // 2 <= most, f"a text is empty or longer than {most}")


def _need(holds, detail):
    if not holds:
        raise Refused("invalid_blocks", detail)
