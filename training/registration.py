"""Subpixel registration of square images, given as real FFTs."""

import torch


def compute_phases(shifts, frequencies):
    return torch.exp(-2j * torch.pi * shifts[..., None] * frequencies)


@torch.no_grad()
def find_shift(moving, reference, weights, max_shift):
    """The (row, column) shift of `moving` that maximises its weighted correlation with `reference`."""
    size, shifts = len(moving), torch.linspace(-max_shift, max_shift, 16 * max_shift + 1)
    rows, columns = (compute_phases(shifts, f) for f in (torch.fft.fftfreq(size), torch.fft.rfftfreq(size)))
    correlation = (rows @ (moving * reference.conj() * weights) @ columns.T).real
    correlation *= 1 - 1e-4 * (shifts[:, None] ** 2 + shifts**2)  # Breaks the ties along a straight edge.
    return shifts[torch.stack(torch.unravel_index(correlation.argmax(), correlation.shape))]


def compute_aligned_error(moving, reference, weights):
    """The weighted squared difference after the best shift, differentiable with respect to `moving`."""
    size, (row_shift, column_shift) = len(moving), find_shift(moving, reference, weights, 4)
    moving = moving * compute_phases(row_shift, torch.fft.fftfreq(size))[:, None]
    moving = moving * compute_phases(column_shift, torch.fft.rfftfreq(size))
    return (torch.view_as_real(moving - reference).square().sum(-1) * weights).sum()
