"""The keys of `work.json` and `result.json`.

Each table maps a stored key to an attribute and its stored type, so renaming an attribute does not
change the format. To add a key, mark it optional, so that older files open, and increment the version.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..limits import MAX_LAYERS
from ..model.camera_motion import Motion
from ..model.estimate import Estimate, Layer
from ..result import Result
from ..settings import Settings
from .photo import Photo

SCHEMA_VERSION = 2


class Binary(Enum):
    """Values that saved work stores as archive members. Of these, `result.json` has only vectors."""

    BYTES = auto()
    VECTOR = auto()  # Per pose, depth level or iteration.
    IMAGE = auto()  # (H, W) or (H, W, channels).


class Field(NamedTuple):
    """An optional field may be null or absent, and then takes the attribute's default."""

    attribute: str
    stored_type: Any
    is_optional: bool = False


class TupleOf(NamedTuple):
    item_type: Any
    max_length: int


@dataclass(frozen=True)
class Record:
    constructor: Callable[..., Any]
    fields: dict[str, Field]


SETTINGS = Record(
    Settings,
    {
        "strength": Field("strength", float),
        "noise_reduction": Field("noise_reduction", float, is_optional=True),
        "blur_size": Field("blur_size", int),
        "depth_levels": Field("depth_levels", int),
        "iterations": Field("iterations", int),
        "tolerance": Field("tolerance", float),
        "path_smoothness": Field("path_smoothness", float),
        "edge_sparsity": Field("edge_sparsity", float),
        "focal_length": Field("focal_length", float),
    },
)
PHOTO = Record(
    Photo,
    {
        "image": Field("image", Binary.IMAGE),
        "exif": Field("exif", Binary.BYTES),
        "icc_profile": Field("icc_profile", Binary.BYTES),
        "focal_length": Field("focal_length", float),
        "name": Field("name", str),
        "depth_prior": Field("depth_prior", Binary.IMAGE, is_optional=True),
        "cicp": Field("cicp", TupleOf(int, 2), is_optional=True),
    },
)
MOTION = Record(
    Motion,
    {
        "shift": Field("shift", Binary.VECTOR),
        "pan": Field("pan", Binary.VECTOR),
        "roll": Field("roll", Binary.VECTOR),
        "weights": Field("weights", Binary.VECTOR),
        "focal": Field("focal", float),
        "softness": Field("softness", float),
        "gamma": Field("gamma", float),
    },
)
LAYER = Record(
    Layer,
    {
        "label": Field("label", int),
        "depth": Field("depth", float),
        "confidence": Field("confidence", float),
        "blur": Field("blur", float),
        "levels": Field("levels", Binary.VECTOR),
        "posterior": Field("posterior", Binary.VECTOR),
        "relief": Field("relief", Binary.IMAGE),
        "trust": Field("trust", Binary.IMAGE),
        "pinned": Field("pinned", bool),
    },
)
ESTIMATE = Record(
    Estimate,
    {
        "motion": Field("motion", MOTION),
        "labels": Field("labels", Binary.IMAGE),
        "layers": Field("layers", TupleOf(LAYER, MAX_LAYERS)),
        "noise": Field("noise", float),
        "convergence": Field("convergence", Binary.VECTOR),
        "blurred": Field("blurred", bool),
        "verdict": Field("verdict", str),
        "lead": Field("lead", float),
        "metres": Field("metres", float),
        "doubt": Field("doubt", float, is_optional=True),
        "region": Field("region", TupleOf(int, 4), is_optional=True),
        "mask": Field("mask", Binary.IMAGE, is_optional=True),
    },
)
RESULT = Record(
    Result,
    {
        "restored": Field("restored", Binary.IMAGE),
        "estimate": Field("estimate", ESTIMATE),
        "settings": Field("settings", SETTINGS),
    },
)
WORK = Record(
    dict,
    {
        "photo": Field("photo", PHOTO),
        "scribbles": Field("scribbles", Binary.IMAGE, is_optional=True),
        "settings": Field("settings", SETTINGS),
        "result": Field("result", RESULT, is_optional=True),
        "region": Field("region", TupleOf(int, 4), is_optional=True),
        "mask": Field("mask", Binary.IMAGE, is_optional=True),
        "trajectory": Field("trajectory", Binary.VECTOR, is_optional=True),
        "original_estimate": Field("original_estimate", ESTIMATE, is_optional=True),
    },
)


def serialize(
    value: Any, stored_type: Any, write_member: Callable[[str, Any], str] | None = None, key_path: str = ""
) -> Any:
    """Convert `value` to JSON types.

    `write_member(key_path, value)` stores a binary value and returns its name. Without it, vectors
    become lists and the other binary fields are omitted.
    """
    if value is None:
        return None
    match stored_type:
        case Record(fields=fields):
            return {
                key: serialize(getattr(value, attribute), field_type, write_member, f"{key_path}/{key}")
                for key, (attribute, field_type, _) in fields.items()
                if write_member or field_type not in (Binary.BYTES, Binary.IMAGE)
            }
        case TupleOf(item_type):
            return [
                serialize(item, item_type, write_member, f"{key_path}/{i}") for i, item in enumerate(value)
            ]
        case Binary():
            return write_member(key_path, value) if write_member else np.asarray(value).tolist()
    return stored_type(value)


def deserialize(entry: Any, stored_type: Any, read_member: Callable[[str, Binary], Any]) -> Any:
    match stored_type:
        case Record(constructor, fields):
            return constructor(
                **{
                    attribute: deserialize(entry[key], field_type, read_member)
                    for key, (attribute, field_type, is_optional) in fields.items()
                    if not is_optional or entry.get(key) is not None
                }
            )
        case TupleOf(item_type, max_length):
            if len(entry) > max_length:
                raise InputError(f"A stored list has {len(entry)} items; the limit is {max_length}.")
            return tuple(deserialize(item, item_type, read_member) for item in entry)
        case Binary():
            return read_member(entry, stored_type)
    return stored_type(entry)
