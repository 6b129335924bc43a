"""The library calls, one per command. `pipeline` exports them."""
