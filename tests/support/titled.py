"""A matrix whose refunds have a title and fields, from the arguments and from the facts of `shop_service`."""

TITLE = "Refund {args.amount} to {facts.order.customer.name}"
MATRIX = """
environments:
  default: {effects: [reversible_write, irreversible_write, unknown], targets: ["*"], require: []}
tools:
  orders.refund:
    effect: irreversible_write
    lookups:
      order: {connection: shop, path: "/orders/{args.order}", keep: [total, refunded, customer.name], max_age: 10m}
    show:
      title: "Refund {args.amount} to {facts.order.customer.name}"
      fields:
        args.amount: {label: Amount, as: money, currency: EUR}
        args.order: {label: Order, link: "https://admin.shop.example/orders/{args.order}"}
        facts.order.total: {label: Paid, as: money, currency: EUR}
  pay:
"""
