"""The command that turns studies into a report."""
