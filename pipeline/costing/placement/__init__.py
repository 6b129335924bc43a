"""Where and when jobs run, and so which instances are rented."""
