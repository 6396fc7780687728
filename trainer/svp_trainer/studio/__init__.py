"""A local web application over the same files and library calls as the commands.

`server.py` serves the page in `web/`, and `api.py` lists all that the page can ask for.
"""
