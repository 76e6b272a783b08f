"""People, groups, agents and their credentials.

A function that takes a change from `admission.admin.changes` runs inside `changes.changing()`. Pages reach it only
through `operations.admin_changes`, which applies the two-person rule.
"""
