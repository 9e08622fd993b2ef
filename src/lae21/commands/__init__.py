"""One module per subcommand of `lae21`."""
