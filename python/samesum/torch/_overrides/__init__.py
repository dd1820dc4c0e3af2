"""PyTorch's own scatters, done on samesum."""
