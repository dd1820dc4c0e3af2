"""A module for each family of cases: its data, its exact results, and each library's way."""
