"""No request fails in the server, hangs, or is refused for a cause that the run did not give."""

_OF_ANY_CALL = (200, 503)
_ALSO = {
    "submit": (201,),
    "revise": (201, 409),
    "withdraw": (409,),
    "preflight": (409,),
    "decide": (403, 404, 409),
    "read": (404,),
}


def are_expected(history):
    """A case is a request that was answered, or timed out."""
    for each in history.operations:
        what = f"A {each['kind']} by {each['who']} on card {each['card']}"
        if each.get("lost") == "timed out":
            yield f"{what} got no answer."
        elif each["status"]:
            is_expected = each["status"] in (*_OF_ANY_CALL, *_ALSO.get(each["kind"], ()))
            # A person may not see every card, but an agent sees its own.
            if each["status"] == 404 and not any(
                each["who"] in members for members in history.setup["groups"].values()
            ):
                is_expected = False
            yield None if is_expected else f"{what} got {each['status']} {each.get('code')}."
