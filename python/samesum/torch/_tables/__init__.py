"""Embedding tables that are trained together, and their gradient."""
