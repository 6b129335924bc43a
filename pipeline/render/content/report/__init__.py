"""The page of a report or a plan: its brief, then a module for each reader."""
