"""How AWS bills and limits what is rented. Instance types and their prices are in `instance_types`."""
