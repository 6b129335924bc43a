"""Grid Engine and its successors: accounting files, qacct, and #$ directives."""
