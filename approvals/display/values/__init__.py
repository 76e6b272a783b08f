"""Turns what an agent wrote into HTML that is safe to show and hides nothing. It needs no loaded Django apps."""
