"""Each module is one part of the suite, whose `rows(bench)` yields rows of the table."""
