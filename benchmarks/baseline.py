"""One pass of `csv.reader` over a file or a folder of files: `baseline.py PATH DELIMITER`."""

import csv
import gzip
import sys
from pathlib import Path

if __name__ == "__main__":
    source = Path(sys.argv[1])
    csv.field_size_limit(2**30)
    for path in sorted(source.iterdir()) if source.is_dir() else [source]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
            for _ in csv.reader(file, delimiter=sys.argv[2]):
                pass
