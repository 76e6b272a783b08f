"""An admin builds a shop's policy, with a schema, budgets and hours, from forms alone."""

from admission.analysis import validation
from tests.system.browser.reviewer import Reviewer

POLICY = """
tools:
  orders.refund:
    effect: irreversible_write
    args:
      type: object
      required: [order, customer, amount]
      properties: {amount: {type: number, exclusiveMinimum: 0}}
budgets:
  - {name: per-customer, tools: [orders.refund], sum: args.amount, by: args.customer, max: 200, per: 1d,
     reviewers: finance}
  - {name: all-refunds, tools: [orders.refund], sum: args.amount, max: 2000, per: 1d, over: block}
schedules:
  office: {timezone: Europe/Berlin, hours: ["Mon-Fri 09:00-18:00"], except: [2027-01-01]}
rules:
  - {name: small-refunds, tools: [orders.refund], when: args.amount < 50, route: auto,
     effects: [irreversible_write], within: [per-customer, all-refunds]}
  - {name: no-night-sql, tools: [db.execute], outside: office, route: block}
  - {name: large-refunds, tools: [orders.refund], when: args.amount > 500, route: approval, count: 2,
     escalate: [{after: 1h, to: leads}, {outside: office, to: on-call}]}
groups: [finance, leads, on-call]
"""


def test_the_whole_policy_is_built_without_yaml(page, server):
    def fill(typed):
        """Fills in the last field with each label. True ticks it."""
        for label, value in typed.items():
            field = page.get_by_label(label, exact=True).or_(page.get_by_label(f"{label} optional")).last
            if value is True:
                field.check()
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()

    def begin(link, typed):
        page.get_by_role("link", name="Draft", exact=True).click()
        page.get_by_role("link", name=link).click()
        fill(typed)

    server.add_user("root", admin=True)
    server.apply_matrix("environments: {default: {effects: [irreversible_write], require: []}}")
    root, refunds = server.person("root"), {"Tools": "orders.refund"}
    with Reviewer(page, server.url) as admin:
        admin.share_session(root)
        page.goto(f"{server.url}/matrix")
        begin("New entry", {"Tool": "orders.refund", "What it does": "Writes, and cannot be undone"})
        for argument in ("order", "customer"):
            fill({"Name of the argument": argument, "Must be given": True})
            press("Add an argument")
        fill({"Name of the argument": "amount", "Must be given": True, "Its type": "a number"})
        fill({"At the low end, it": "is above", "Lower bound": "0"})
        admin.sees("amount (required, a number, above 0)", "#preview")
        press("Save to the draft")

        amounts = refunds | {"Add up the argument": "amount"}
        begin("New budget", amounts | {"Name": "per-customer", "Separately for each": "customer", "At most": "200"})
        fill({"From the group": "finance"})
        admin.sees("needs 1 person from finance", "#preview")
        press("Save to the draft")
        begin("New budget", amounts | {"Name": "all-refunds", "At most": "2000", "It is blocked": True})
        press("Save to the draft")
        begin("New schedule", {"Name": "office", "Time zone": "Europe/Berlin", "Closed on these dates": "2027-01-01"})
        press("Save to the draft")

        begin("New rule", refunds | {"Name": "small-refunds", "It runs unasked": True})
        fill({"Argument": "amount", "Comparison": "is below", "Value": "50", "per-customer": True, "all-refunds": True})
        page.get_by_role("link", name="Tick the effect").click()
        fill({"Writes, and cannot be undone": True})
        admin.sees("runs unasked within the budgets per-customer and all-refunds", "#preview")
        press("Save and try it")
        begin("New rule", {"Name": "no-night-sql", "Tools": "db.execute", "It is blocked": True})
        fill({"Only outside the hours of": "office"})
        press("Save and try it")
        begin("New rule", refunds | {"Name": "large-refunds", "Argument": "amount", "Value": "500"})
        fill({"How many people": "2", "If nobody has decided after": "1h", "Also ask the group": "leads"})
        press("Add an escalation step")
        fill({"If it is outside the hours of": "office", "Also ask the group": "on-call"})
        press("Save and try it")

        page.get_by_role("link", name="Review and publish").click()
        admin.sees("no past cards", "#backtest")
        page.get_by_label("with nobody asked").check()
        page.get_by_label("Why this change").fill("The shop opens.")
        press("Publish")
        admin.sees("The matrix, version 3")

    published = validation.read(root.http.get("/matrix/export").text)
    assert published.plain() | {"environments": {}} == validation.read(POLICY).plain()
