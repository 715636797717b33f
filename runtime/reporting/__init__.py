"""What a batch of trials shows, as figures and as one web page."""
