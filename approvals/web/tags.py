"""The template library `secondkey`."""

from django import template

register = template.Library()
