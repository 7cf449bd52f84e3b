"""Keras networks: our own, and those of plug-ins."""
