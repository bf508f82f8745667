"""Trains the feature extractor. Networks, losses and the trainer need PyTorch."""
