"""Translated labels and sentences for states, reasons, rules and events."""
