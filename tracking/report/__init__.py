"""From the runs of studies to an answer: read them, compare them, and write it down."""
