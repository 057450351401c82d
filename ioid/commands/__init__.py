"""One module per subcommand. Each imports its heavy libraries only when it runs."""
