"""Keras networks. Each is an encoder, a decoder and a head."""
