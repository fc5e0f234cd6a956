"""Arguments and printing. Each command imports the rest late, so that `--help` is instant."""
