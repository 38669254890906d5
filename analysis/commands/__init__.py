"""One module per subcommand. Each imports its heavy work only when it runs."""
