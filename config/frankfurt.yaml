# Another region. It sells none of the hpc families in the embedded prices.
region: eu-central-1
