"""A recorder's files as one stream: finding them, dating them by their names, and joining them."""
