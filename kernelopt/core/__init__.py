"""The types that every layer shares: data, Gram matrices, certificates and solutions."""
