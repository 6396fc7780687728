"""The methods that this project is compared with."""
