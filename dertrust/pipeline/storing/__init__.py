"""How files become stored records: what is new, which account counts, and what is learned."""
