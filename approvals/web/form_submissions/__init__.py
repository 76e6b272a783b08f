"""Handles forms that are sent twice, or after the sign-in has ended, so that no view or template has to."""
