"""The protocols of the stages, what passes between them, and the methods that combine them."""
