"""Examples in, a whole model out: recipes, the choice of settings, and calibration."""
