"""The forms that an admin can give a value with `show`. Each adds to the exact value, and never replaces it."""
