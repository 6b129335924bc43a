"""What every layer may use: errors, outputs, streams, clocks, arrays and compilation."""
