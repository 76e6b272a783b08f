"""The serving layer around Django: it gives each caller a fair share of a web process, and parks long polls.

A request passes `server`, `connections`, `access_log` and `long_poll` on the event loop, and `threads` runs Django.
"""
