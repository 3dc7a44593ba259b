"""What maintainers run: the generator of docs/reference.md, and helpers that several tests share."""
