"""What a user asks for: filters and their parameters, chains, their written form, and recipes."""
