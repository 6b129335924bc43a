"""The unit of LSF's memory requests, which its logs leave out."""

import numpy as np

from pipeline.logs.records import Note
from pipeline.logs.scan.text import Array

UNIT_GB = {"KB": 2.0**-20, "MB": 2.0**-10, "GB": 1.0, "TB": 2.0**10}
_TRIVIAL_PEAK_GB = 1 / 32  # a job that did nothing says nothing about the unit
_TOO_SMALL_AS_MB = ((64, 1 / 8), (256, 1 / 16), (2048, 1 / 64))  # a request, and its share of the peak
_LARGEST_HOST_GB = 3072
_BINS_PER_DOUBLING = 4
_BINS = 80 * _BINS_PER_DOUBLING


def evidence(requests: Array, peaks_gb: Array, hosts: Array) -> Array:
    """Histograms, to be summed over chunks: of requests per host, and of request over peak if both are MB."""
    ratios = (requests * UNIT_GB["MB"] / peaks_gb)[peaks_gb >= _TRIVIAL_PEAK_GB]
    return np.stack([_histogram(requests / np.fmax(hosts, 1)), _histogram(ratios)])


def choose_unit(setting: str, evidence: Array) -> tuple[str, Note]:
    """MB, unless the median job makes that implausible."""
    unit, why = setting, "as configured"
    if setting == "auto":
        request, ratio = (_quantile(each, 0.5) for each in evidence)
        # Many jobs may carry a queue's token default, while the real requests are absurd as GB.
        fits_as_gb = not _quantile(evidence[0], 0.95) > _LARGEST_HOST_GB
        # A ratio is NaN where no peaks were measured, and then speaks for neither unit.
        if request >= 2**21 or (request >= 2**20 and not ratio < 64) or (request >= 2**16 and ratio >= 512):
            unit, why = (
                "KB",
                "since as MB they would be far above the measured peaks or a usual host's memory",
            )
        elif fits_as_gb and (
            (request <= 32 and not ratio > 1 / 2)
            or any(request <= most and ratio <= share for most, share in _TOO_SMALL_AS_MB)
        ):
            unit, why = "GB", "since as MB they would be far below the measured peaks or what any job needs"
        else:
            unit, why = "MB", "which is LSF's default"
    return unit, Note("site.lsf.memory_unit", f"Memory requests without a unit were read as {unit}, {why}.")


def _histogram(values: Array) -> Array:
    bins = np.log2(values[np.isfinite(values) & (values > 0)]) * _BINS_PER_DOUBLING + _BINS // 2
    return np.bincount(bins.round().clip(0, _BINS - 1).astype(int), minlength=_BINS)


def _quantile(histogram: Array, share: float) -> float:
    if not histogram.any():
        return np.nan
    at = np.searchsorted(histogram.cumsum(), histogram.sum() * share)
    return float(2 ** ((at - _BINS // 2) / _BINS_PER_DOUBLING))
