"""Whole tasks, from a labels file on, for the command line or any other caller."""
