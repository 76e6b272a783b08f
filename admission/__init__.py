"""Every rule about what is allowed. No Django, no I/O and no clock: time and facts are arguments.

Read it in this order:

1. What is asked and what is set: `card`, `matrix`.
2. What the matrix says of a card: `catalogue`, `contract`, `rules`, joined in `assessment`.
3. What the moment adds: `evidence`, `doubts`, `conflicts`, `holds`, `quorum`, joined in `routing`.
4. What may happen next: `lifecycle`, then `revisions`, `decisions`, `deadlines`, `preflight`, `outcomes`, `restoring`.
5. What an erasure leaves of it: `erasure`.
"""
