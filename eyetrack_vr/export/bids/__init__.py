"""A study as a BIDS 1.11 data set, on its own or within one that holds other recordings, such as EEG."""

from eyetrack_vr.export.bids.dataset import write_bids

__all__ = ["write_bids"]
