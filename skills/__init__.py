"""The leaves: thin functions that join perception to devices."""
