"""The cameras in `svp.toml`: setting them up, watching them, and recording."""
