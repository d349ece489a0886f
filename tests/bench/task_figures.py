"""Each task's agreement in NumPy alone, from the outputs of two models stacked over the samples."""

import numpy as np
from numpy.typing import NDArray

Outputs = NDArray[np.float64]


def top1(expected: Outputs, actual: Outputs) -> float:
    first, second = (each.reshape(len(each), -1).argmax(1) for each in (expected, actual))
    return float(np.mean(first == second))


def mask_iou(expected: Outputs, actual: Outputs) -> float:
    """The mean over foreground and background."""
    first, second = expected > 0.5, actual > 0.5
    pairs = (first, second), (~first, ~second)
    return float(np.mean([(a & b).sum() / max(int((a | b).sum()), 1) for a, b in pairs]))


def _overlap(a: Outputs, b: Outputs) -> float:
    """Of two rows of corners and class."""
    both = np.prod(np.maximum(np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2]), 0))
    either = np.prod(a[2:4] - a[:2]) + np.prod(b[2:4] - b[:2]) - both
    return float(both / either) if a[4] == b[4] else 0


def _yolox_boxes(rows: Outputs) -> list[Outputs]:
    cells = np.array(
        [(x, y, step) for step in (8, 16, 32) for y, x in np.ndindex(416 // step, 416 // step)]
    )
    centres, sizes = (
        (rows[:, :2] + cells[:, :2]) * cells[:, 2:],
        np.exp(rows[:, 2:4]) * cells[:, 2:],
    )
    boxes = np.column_stack([centres - sizes / 2, centres + sizes / 2, rows[:, 5:].argmax(1)])
    scores = rows[:, 4] * rows[:, 5:].max(1)
    kept: list[Outputs] = []
    for row in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= 0.3)]:
        if all(_overlap(boxes[row], better) <= 0.45 for better in kept):
            kept.append(boxes[row])
    return kept


def yolox_f1(expected: Outputs, actual: Outputs) -> float:
    matches = boxes = 0
    for first, second in zip(expected, actual, strict=True):
        wanted, found = (_yolox_boxes(each.reshape(-1, 85)) for each in (first, second))
        boxes += len(wanted) + len(found)
        for box in wanted:
            overlaps = [_overlap(box, other) for other in found]
            if max(overlaps, default=0) >= 0.5:
                del found[int(np.argmax(overlaps))]
                matches += 1
    return 2 * matches / boxes
