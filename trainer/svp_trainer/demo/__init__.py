"""A synthetic scene, and the whole product run on it."""
