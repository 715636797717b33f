"""The shipped missions, subtrees, cells, scenes and demonstrations."""
