"""Compares two waveforms of one utterance whose phonemes may have slightly different durations."""

import numpy as np
from cases import Array

WINDOW_LENGTH = 1024
HOP_LENGTH = 256
BAND_COUNT = 48


def compute_band_spectrogram(waveform: Array) -> Array:
    """The log energies of logarithmically spaced bands, as [frame, band], without each band's mean."""
    frames = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), WINDOW_LENGTH)[::HOP_LENGTH]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW_LENGTH))) ** 2
    starts = np.unique(np.geomspace(4, power.shape[1], BAND_COUNT, endpoint=False).astype(int))
    energies = np.add.reduceat(power, starts, axis=1)
    logarithms = np.log(energies + 1e-6 * energies.max())
    return np.asarray(logarithms - logarithms.mean(axis=0))


def compute_spectral_error(actual: Array, expected: Array) -> float:
    """The relative L2 error of the spectrograms, after dynamic time warping."""
    actual_frames, expected_frames = compute_band_spectrogram(actual), compute_band_spectrogram(expected)
    distances = ((actual_frames[:, None] - expected_frames[None]) ** 2).sum(axis=2)
    costs = np.full((len(actual_frames) + 1, len(expected_frames) + 1), np.inf)
    costs[0, 0] = 0
    for row, column in np.ndindex(distances.shape):
        best_predecessor = min(costs[row, column], costs[row, column + 1], costs[row + 1, column])
        costs[row + 1, column + 1] = distances[row, column] + best_predecessor
    return float(np.sqrt(costs[-1, -1]) / np.linalg.norm(expected_frames))
