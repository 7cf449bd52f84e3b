"""What users run: settings, the command line, studies and prediction."""
