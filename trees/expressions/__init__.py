"""The expression language: reading, typing and compiling `=...` values and conditions."""
