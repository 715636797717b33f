"""The mission language: loader, expressions, checker and engine. Knows nothing of robots."""
