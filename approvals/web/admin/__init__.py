"""The pages for people, agents, the stop switch and the second admin."""
