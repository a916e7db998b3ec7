"""Reading labelled samples from people's files."""
