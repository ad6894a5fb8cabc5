"""Each pretrained network as a PyTorch module from arrays to arrays, which either engine can run."""
