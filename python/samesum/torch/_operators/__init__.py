"""The custom operators ``torch.ops.samesum.*``, with their derivatives and batching rules."""
