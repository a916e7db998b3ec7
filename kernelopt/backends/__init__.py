"""Back ends: the adapters between a formulation and whatever solves it."""
