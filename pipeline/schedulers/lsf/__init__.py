"""LSF: lsb.acct, and #BSUB directives."""
