"""What point-cloud networks share: sampling, layers and model files."""
