"""Video that is saved as it came, with the labels that the model or a person gave it."""
