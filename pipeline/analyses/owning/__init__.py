"""Owning some or all of the nodes: the mixes on a report, and `decide`."""
