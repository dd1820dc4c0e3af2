"""samesum's part in ``torch.compile``."""
