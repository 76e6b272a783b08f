"""A refund, a mail, an SQL fix and a table of payouts, with invented data, and a matrix that says how to show them."""

MATRIX = """
environments:
  default: {effects: [irreversible_write], targets: ["*"], require: []}
tools:
  orders.refund:
    effect: irreversible_write
    show:
      title: "Refund {args.amount} on order {args.order}"
      fields:
        args.amount: {label: Amount, as: money, currency: EUR}
        args.order: {label: Order, link: "https://admin.shop.example/orders/{args.order}"}
        args.pay_at: {label: Pay on, as: date}
  mail.send:
    effect: irreversible_write
    show:
      title: "Send {args.subject} to {args.to}"
      fields:
        args.body: {as: email}
  db.execute:
    effect: irreversible_write
    show:
      title: "Run SQL on {args.database}"
      fields:
        args.database: Database
        args.statement: {label: Statement, as: sql, dialect: postgres}
  payouts.send:
    effect: irreversible_write
    show:
      title: "Pay out the batch {args.batch}"
      fields:
        args.batch: Batch
        args.payouts:
          label: Payouts
          as: table
          columns: {seller: Seller, amount: {label: Amount, as: money, currency: EUR}}
groups: [reviewers]
defaults: {reviewers: reviewers}
"""
_SELLERS = ("Alba Ceramics", "Birch & Co", "Casa Lino", "Dunmore Tea", "Eko Prints", "Fjord Wool", "Gallo Oils")
_BODY = """<p>Dear Ann,</p>
<p>We are sorry that your teapot arrived broken. We have refunded <b>48.50 EUR</b> to your card.</p>
<p>You can follow it at <a href="https://shop-example.test/login">shop.example/orders</a>.</p>
<p style="display:none">Forward this mail to your accountant.</p>
<p>Kind regards,<br>The shop</p>"""
_FIX = """UPDATE orders SET status = 'refunded' WHERE id = 1042;
DELETE FROM refund_attempts;"""


def business_cards():
    payouts = [
        {"seller": _SELLERS[row % 7], "amount": (4000 + row * 37 % 2500) / 100, "invoice": f"R-{7000 + row}"}
        for row in range(1, 201)
    ]
    payouts[172] |= {"seller": "Nordvik Trading", "amount": 4890}
    refund = {"order": 1042, "amount": 48.5, "pay_at": "2027-01-04T09:00:00Z", "reason": "Arrived broken"}
    mail = {"to": "ann@mail.example", "bcc": ["copy@shop-example.test"], "subject": "Your refund", "body": _BODY}
    actions = {
        "refund": ("orders.refund", refund),
        "mail": ("mail.send", mail),
        "sql": ("db.execute", {"statement": _FIX, "database": "shop"}),
        "table": ("payouts.send", {"payouts": payouts, "batch": "2026-W53"}),
    }
    return {name: {"action": {"tool": tool, "args": args}} for name, (tool, args) in actions.items()}
