from hypothesis import settings

# Seeded, and with no deadline: the first call of a compiled function is slow.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
