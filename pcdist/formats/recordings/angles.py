"""Turns a series of quaternions into angles that do not jump."""

import numpy as np

from pcdist.circuit.circuit import Floats

_LOWEST_START = 0.2 - np.pi
"""An angle starts within one turn from here. A sensor that is mounted upside down reads about π in one run and
about −π in the next, and both must start alike."""
_GIMBAL_LOCK = 1e-7


def euler_angles(quaternions: Floats) -> dict[str, Floats]:
    """Roll, pitch and yaw in radians, as ROS defines them, from rows of x, y, z and w. NaN for a row of zeros.

    Each angle goes on past a full turn. So does the pitch past a right angle, where roll and yaw would leap.
    """
    norms = np.sqrt(np.einsum("ij,ij->i", quaternions, quaternions, dtype=float))
    is_valid = np.isfinite(norms) & (norms > 0)
    x, y, z, w = quaternions[is_valid].T / norms[is_valid]
    roll_sine, roll_cosine = 2 * (w * x + y * z), 1 - 2 * (x * x + y * y)
    pitch_cosine = np.sqrt(roll_sine**2 + roll_cosine**2)
    roll, pitch = np.arctan2(roll_sine, roll_cosine), np.arctan2(2 * (w * y - z * x), pitch_cosine)
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    # Pointing straight up or down, roll and yaw turn about one axis. The roll stays what it was.
    if (locked := pitch_cosine < _GIMBAL_LOCK).any():
        roll = np.append(0, roll)[np.maximum.accumulate(np.where(locked, 0, np.arange(1, len(roll) + 1)))]
        yaw = np.where(locked, 2 * np.arctan2(z, w) + np.sign(pitch) * roll, yaw)
    # (roll + π, π − pitch, yaw + π) is the same rotation. Each row takes the one that is nearer the row before.
    leaps = (abs(_wrapped(np.diff(roll))) + abs(_wrapped(np.diff(yaw))) > np.pi) & (abs(pitch[1:]) > np.pi / 4)
    is_other = np.append(0, leaps.cumsum())[: len(roll)] % 2 == 1
    chosen = {"roll": roll + np.pi * is_other, "pitch": np.where(is_other, np.pi - pitch, pitch)}
    angles = {}
    for name, angle in (chosen | {"yaw": yaw + np.pi * is_other}).items():
        turns = np.append(
            np.floor((angle[:1] - _LOWEST_START) / (2 * np.pi)), np.rint(np.diff(angle) / (2 * np.pi))
        )
        angles[name] = np.full(len(quaternions), np.nan)
        angles[name][is_valid] = angle - 2 * np.pi * turns.cumsum()
    return angles


def _wrapped(angle: Floats) -> Floats:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))
