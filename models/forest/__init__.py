"""A random forest over rectangle tests (Schroff, Criminisi and Zisserman, 2008)."""
