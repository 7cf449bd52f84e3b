"""Videos, frame by frame, through OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ...errors import InputError

_USUAL_RATE = 25.0
# Some containers only estimate their length.
_LEAST_SHARE_OF_FRAMES = 0.9


class Video:
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # We say what is wrong ourselves.
        # An absolute path, so that FFmpeg takes no file's name for a network address.
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        self._writer: cv2.VideoWriter | None = None
        self.length = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        self._rate, self._read = self._capture.get(cv2.CAP_PROP_FPS), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._capture.release()
        if self._writer:
            self._writer.release()

    def frames(self) -> Iterator[np.ndarray]:
        """Upright and in RGB."""
        while (frame := self._capture.read()[1]) is not None:
            self._read += 1
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def require_whole(self) -> None:
        if not self._read:
            raise InputError("is not a video that can be read. Export it again, as H.264 in MP4.")
        if self._read < _LEAST_SHARE_OF_FRAMES * self.length - 1:
            raise InputError(
                f"is truncated or damaged: it ends after {self._read:,} of {self.length:,} frames. "
                "Copy or export it again."
            )

    def record(self, picture: np.ndarray, path: Path) -> None:
        """Add a frame to a new video of the same rate."""
        if self._writer is None:
            rate = self._rate if 0 < self._rate < 1000 else _USUAL_RATE
            codec, size = cv2.VideoWriter.fourcc(*"mp4v"), picture.shape[1::-1]
            self._writer = cv2.VideoWriter(str(path.absolute()), codec, rate, size)
            if not self._writer.isOpened():
                raise OSError(f"{path} cannot be written.")
        self._writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
