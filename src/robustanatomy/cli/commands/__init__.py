"""Parsed arguments go in and files come out. Each command has configure(parser), run(arguments) and an EXAMPLE."""
