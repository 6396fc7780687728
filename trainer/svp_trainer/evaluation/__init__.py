"""A model and labelled footage in, scores and a report out."""
