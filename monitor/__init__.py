"""The web page for live runs, records and missions, and the process that serves it."""
