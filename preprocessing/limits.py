"""The largest input that segbench accepts. docs/data.md states these."""

MAX_PIXELS = 200_000_000
MAX_WORKING_PIXELS = 4096 * 4096
MAX_BANDS = 64
MAX_CLASSES = 2_000
MAX_FILES = 1_000_000
