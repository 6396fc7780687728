"""Pretrained networks, which are their makers' and are not part of this package.

`catalogue` lists them. `fetching` takes each the same way: downloaded, checked against its SHA-256,
prepared once, kept with a checksum, and loaded. To add a network, add it to the catalogue, with a
function that downloads it (as `wheels` and `hub` do) and one that prepares it (as `quantising` and
`transformer` do).
"""
