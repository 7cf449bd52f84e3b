"""The MLflow model: a thin wrapper, stored as this source file and run when the model is loaded.

It imports the copy of segbench that was logged with it, under a name that holds that copy's hash.
So it loads where segbench is absent, or of another version.
"""

import atexit
import importlib.util
import io
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel
from PIL import Image

# Whatever the number of clients: more would only hold more images in memory.
_IMAGES_AT_ONCE = threading.BoundedSemaphore(2)


def _import_copy(package: Path) -> ModuleType:
    """From a scratch copy. Python and numba keep caches beside the code, and numba's are pickles:
    a model must neither gain any nor be trusted for any that it has."""
    if package.name not in sys.modules:
        scratch = Path(tempfile.mkdtemp(), package.name)
        atexit.register(shutil.rmtree, scratch.parent, ignore_errors=True)
        shutil.copytree(package, scratch, ignore=shutil.ignore_patterns("__pycache__"))
        spec = importlib.util.spec_from_file_location(package.name, scratch / "__init__.py")
        assert spec and spec.loader
        sys.modules[package.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[package.name])
    return sys.modules[package.name]


class Segmenter(PythonModel):
    """The bytes of an image file in the column `image`, to a PNG of class ids in `mask`."""

    def load_context(self, context: Any) -> None:
        self._segbench = _import_copy(Path(context.artifacts["code"]))
        # Whoever loads a model through MLflow already runs its code: this very file.
        self.predictor = self._segbench.Predictor.load(context.artifacts["predictor"], trust=True)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return pd.DataFrame({"mask": [self._mask_of(image) for image in model_input["image"]]})

    def _mask_of(self, image: object) -> bytes:
        if not isinstance(image, bytes | bytearray):
            raise MlflowException.invalid_parameter_value(
                "`image` must hold the bytes of an image file, which JSON carries as base64."
            )
        try:
            with _IMAGES_AT_ONCE:
                ids = self.predictor(bytes(image))
        except self._segbench.InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        png = io.BytesIO()
        Image.fromarray(ids).save(png, "PNG", compress_level=1)
        return png.getvalue()


set_model(Segmenter())
