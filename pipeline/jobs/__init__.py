"""The job table: its columns, its files and its ledger."""
