"""The settings of this package. Imported by `--help`, so it stays free of heavy libraries."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, Field

from ..errors import UnknownNameError

Optimizer = Literal["adam", "adamw", "sgd", "rmsprop"]
LossTerm = Literal["ce", "dice", "focal", "lovasz"]
Encoder = Literal[
    "plain",
    "resnet18",
    "resnet50",
    "resnet101",
    "mobilenetv3_small",
    "mobilenetv3_large",
    "mobilenetv4_small",
]

# Each optimizer's usual learning rate and weight decay. Decoupled decay shrinks a weight by the
# product of the two, so SGD's larger rates call for less.
OPTIMIZER_DEFAULTS = {
    "adamw": (3e-3, 1e-2),
    "adam": (3e-3, 0.0),
    "sgd": (5e-2, 1e-3),
    "rmsprop": (1e-3, 1e-2),
}


def _known_terms(loss: str) -> str:
    terms = [term.strip() for term in loss.split("+")]
    for term in terms:
        if term not in get_args(LossTerm):
            raise UnknownNameError("loss", term, get_args(LossTerm))
    return "+".join(terms)


class NetworkOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Networks"""

    encoder: Encoder = Field("plain", description="`plain` is the U-Net's own; others are timm's.")
    weights: str = Field(
        "imagenet",
        description="Where a timm encoder starts: `imagenet`, `random`, a Hugging Face repository "
        "or a safetensors file.",
    )
    depth: int = Field(4, ge=1, le=7, description="A plain encoder's pooling steps.")
    width: int = Field(32, ge=1, le=512, description="Filters in the finest block.")
    feature_scale: float = Field(1.0, gt=0, description="Divides a U-Net's filter counts.")
    upsampling: Literal["bilinear", "transposed"] = Field(
        "bilinear", description="How a U-Net's decoder doubles its size."
    )
    dilations: Literal["none", "1-6", "1-8", "1-16"] = Field(
        "none", description="Parallel bottleneck: rates 1 to 6, or doubling up to 8 or to 16."
    )
    attention: bool = Field(False, description="Gate a U-Net's skip connections.")
    output_stride: int = Field(16, ge=8, le=16, multiple_of=8, description="DeepLabV3's stride.")


class TrainingOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Training"""

    epochs: float | None = Field(None, gt=0, description="Budget of one training, in passes.")
    minutes: float | None = Field(
        None, gt=0, description="Budget of one training, on the clock. Default: 1, without epochs."
    )
    optimizer: Optimizer = Field("adamw", description="`sgd` has a momentum of 0.9.")
    learning_rate: float | None = Field(
        None, gt=0, description="The schedule's peak. Default: suits the optimizer."
    )
    weight_decay: float | None = Field(
        None, ge=0, description="Decoupled weight decay. Default: suits the optimizer."
    )
    l2: float = Field(0.0, ge=0, description="L2 penalty, which is PyTorch's `weight_decay`.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Dropout before the last layer.")
    schedule: Literal["cosine", "plateau", "constant"] = Field(
        "cosine", description="Warm-up and cosine; a tenth of the rate on each plateau; or neither."
    )
    monitor: Literal["objective", "loss"] = Field(
        "objective", description="The val score behind plateaus, early stopping and best weights."
    )
    patience: int | None = Field(
        None, ge=1, description="Checks without a gain before an early stop. Default: half of them."
    )
    loss: Annotated[str, AfterValidator(_known_terms)] = Field(
        "ce+dice", description="ce, dice, focal or lovasz, or a sum such as ce+dice."
    )
    class_weights: Literal["none", "cube_root", "square_root", "inverse"] = Field(
        "cube_root",
        description="Weigh each class by its inverse frequency in train, or by a root of it.",
    )
    freeze: int = Field(
        0, ge=0, le=5, description="Stages of a pretrained encoder that stay as they are."
    )
    encoder_rate: float = Field(
        0.1, gt=0, description="A pretrained encoder's share of the learning rate."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of training. `auto` is bfloat16 on processors that have it."
    )

    def rate_and_decay(self) -> tuple[float, float]:
        """`learning_rate` and `weight_decay`, with the optimizer's own where they are not set."""
        rate, decay = OPTIMIZER_DEFAULTS[self.optimizer]
        return self.learning_rate or rate, decay if self.weight_decay is None else self.weight_decay


class ForestOptions(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """Forest"""

    trees: int = Field(48, ge=1, le=1000, description="Trees in each stage, if `minutes` allows.")
    stages: int = Field(
        2, ge=1, le=4, description="Forests in a row. Each also sees the last one's class maps."
    )
    tree_depth: int = Field(20, ge=1, le=64, description="Most tests from a root to a leaf.")
    tree_samples: int = Field(
        8_000, ge=1, le=2_000_000, description="Most cells that a tree learns from."
    )
    leaf_samples: int = Field(3, ge=1, description="Fewest of those cells in a leaf.")
    class_balance: float = Field(
        0.5, ge=0, le=1, description="A tree samples classes by frequency at 0, and equally at 1."
    )
    test_pool: int = Field(30_000, ge=1, le=1_000_000, description="Node tests in a tree's pool.")
    node_tests: int = Field(
        100, ge=1, le=10_000, description="Tests from the pool that each node tries."
    )
    reach: float = Field(
        0.3, ge=0, le=1, description="How far a test looks, as a share of the image's longer side."
    )
    cell_size: int = Field(
        4, ge=1, le=64, description="Side of the squares of pixels that the trees label."
    )
    experts: Literal["mixture", "product"] = Field(
        "mixture", description="Average the trees' probabilities, or multiply them."
    )
    histogram_models: bool = Field(
        True, description="With `textons`: test which class's histogram a window is closer to."
    )
    texture: bool = Field(True, description="Also test how much each channel varies within cells.")
    position: bool = Field(True, description="Also test where in the image a cell lies.")
    discriminant: float = Field(
        0.3, ge=0, le=2, description="Weight of a linear model that votes beside the trees."
    )
    image_prior: float = Field(
        0.7, ge=0, le=4, description="Weight of a guess at which classes the whole image holds."
    )
    edge_smoothing: float = Field(
        1.0, ge=0, le=100, description="How far votes spread within regions. 0 turns it off."
    )
    forest_mb: int = Field(
        2600, ge=1, description="Memory for a forest's images. It learns from as many as fit."
    )


class ModelOptions(NetworkOptions, ForestOptions, TrainingOptions, frozen=True):
    """All that a model is told."""
