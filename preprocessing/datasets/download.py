"""A public data set, fetched once into the cache."""

import http.client
import os
import tempfile
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from ...errors import InputError
from ..cache import Cache, digest
from ..parallel import map_ahead
from ..sources import File
from .listing import walk


@dataclass(frozen=True)
class RemoteFolder:
    """A folder inside a ZIP archive."""

    name: str
    url: str
    folder: str
    checked: tuple[str, ...]
    checksum: str
    """Of the names and pixels in the checked subfolders. GitHub may repack an archive's bytes."""

    def fetch(self) -> Path:
        target = Cache().root / "downloads" / self.name
        target.parent.mkdir(parents=True, exist_ok=True)
        url = os.environ.get(f"SEGBENCH_{self.name.upper()}_URL", self.url)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                try:
                    self._install(url, target)
                except (
                    OSError,
                    ValueError,
                    http.client.HTTPException,
                    zipfile.BadZipFile,
                ) as error:
                    raise InputError(
                        f"Could not download {self.name} from {url} ({error}). Try again, or get "
                        f"it another way and set `data` to its {self.folder} folder."
                    ) from error
        return target

    def _install(self, url: str, target: Path) -> None:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            archive = Path(scratch, "archive.zip")
            _save(url, archive, f"Downloading {self.name}")
            with zipfile.ZipFile(archive) as opened:
                wanted = [name for name in opened.namelist() if self.folder in name.split("/")]
                opened.extractall(scratch, wanted)
            folder = next(Path(scratch).rglob(self.folder), None)
            if not folder or pixel_checksum(folder, self.checked) != self.checksum:
                raise ValueError("its checksum is wrong")
            folder.rename(target)


def pixel_checksum(folder: Path, subfolders: tuple[str, ...]) -> str:
    names = [name for name in walk(folder) if name.partition("/")[0] in subfolders]
    pixels = map_ahead(lambda name: digest(File(f"{folder}/{name}").read().values), names)
    return digest(names, list(pixels))


def _save(url: str, path: Path, title: str) -> None:
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with (
        urllib.request.urlopen(url, timeout=30) as response,
        path.open("wb") as file,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        task = progress.add_task(title, total=response.length)
        while chunk := response.read(1 << 20):
            progress.advance(task, file.write(chunk))
