"""Pretrained networks: fetched from their makers, checked, prepared, cached and run."""
