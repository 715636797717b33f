"""The web page for live and recorded runs."""
