"""The differentiable functions, which prepare their arguments for the custom operators."""
