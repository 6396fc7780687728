"""The batch trainer: labelled clips in, a model out. It measures and parses with the runtime."""
