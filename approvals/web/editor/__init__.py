"""The pages on which the matrix is read, edited, simulated and published."""
