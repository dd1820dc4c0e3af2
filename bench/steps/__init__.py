"""Whole training steps in stock PyTorch, with and without samesum's switch."""
