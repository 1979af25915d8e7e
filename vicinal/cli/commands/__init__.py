"""One module per subcommand, each with a `command` that imports its work when it is called."""
