"""The settings of how a trained model is run. Comparing them takes no new training."""

from pydantic import BaseModel


class DeploymentOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Deployment"""

    def require(self, model: str) -> None:
        """Raise `InputError` unless this model can be run so here."""
