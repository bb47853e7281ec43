"""The kinds of member: what each computes once fitted, and how it is learned."""
