"""The switch that makes unchanged PyTorch code repeat."""
