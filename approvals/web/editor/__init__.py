"""The pages on which the matrix is read, written, tried and published."""
