"""The trainer's commands, which join `stream-svp` through the `stream_svp.commands` entry points.

Each imports its work only when it is called, so that `--help` stays quick.
"""
