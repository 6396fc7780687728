"""Training, judging and comparing models, and putting them live."""
