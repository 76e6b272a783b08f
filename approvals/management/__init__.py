"""The commands of the `secondkey` program. Each parses its arguments, calls a service and prints the result."""
