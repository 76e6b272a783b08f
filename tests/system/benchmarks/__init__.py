"""Measurements, run by `make bench`. They assert no timing, and the manual holds their figures.

To add one, add a file `measure_NAME.py` whose `measure(server)` yields pairs of a label and a figure. It is called
once for each size, with a new server that is migrated and not yet started.
"""
