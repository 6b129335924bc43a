"""The unit of memory requests that state none, as in LSF's logs and in the simulator's tables."""

import numpy as np

from pipeline.support.arrays import Array
from pipeline.support.units import unit_gib

_TRIVIAL_PEAK_GB = 1 / 32  # a job that did nothing says nothing about the unit
_TOO_SMALL_AS_MB = ((64, 1 / 8), (256, 1 / 16), (2048, 1 / 64))  # a request, and its share of the peak
_LARGEST_HOST_GB = 3072
_BINS_PER_DOUBLING = 4
_BINS = 80 * _BINS_PER_DOUBLING


def evidence(requests: Array, peaks_gb: Array, hosts: Array) -> Array:
    """Histograms, to be summed over chunks: of requests per host, and of request over peak if both are MB."""
    ratios = (requests * unit_gib("MB") / peaks_gb)[peaks_gb >= _TRIVIAL_PEAK_GB]
    return np.stack([_histogram(requests / np.fmax(hosts, 1)), _histogram(ratios)])


def choose_unit(setting: str, evidence: Array) -> tuple[str, str]:
    """The unit and the reason for it: MB, unless the median job makes that implausible."""
    if setting != "auto":
        return setting, "as configured"
    request, ratio = (_quantile(each, 0.5) for each in evidence)
    # A ratio is NaN where no peaks were measured, and then speaks for neither unit.
    if request >= 2**21 or (request >= 2**20 and not ratio < 64) or (request >= 2**16 and ratio >= 512):
        return "KB", "since as MB they would be far above the measured peaks or a usual host's memory"
    # Many jobs may carry a queue's token default, while the real requests are absurd as GB.
    fits_as_gb = not _quantile(evidence[0], 0.95) > _LARGEST_HOST_GB
    far_below_peaks = any(request <= most and ratio <= share for most, share in _TOO_SMALL_AS_MB)
    if fits_as_gb and (far_below_peaks or (request <= 32 and not ratio > 1 / 2)):
        return "GB", "since as MB they would be far below the measured peaks or what any job needs"
    return "MB", "which is LSF's default"


def _histogram(values: Array) -> Array:
    bins = np.log2(values[np.isfinite(values) & (values > 0)]) * _BINS_PER_DOUBLING + _BINS // 2
    return np.bincount(bins.round().clip(0, _BINS - 1).astype(int), minlength=_BINS)


def _quantile(histogram: Array, share: float) -> float:
    if not histogram.any():
        return np.nan
    at = np.searchsorted(histogram.cumsum(), histogram.sum() * share)
    return float(2 ** ((at - _BINS // 2) / _BINS_PER_DOUBLING))
