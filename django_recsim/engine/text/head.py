"""The row that describes a stored text model."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Head:
    """Records what a text model was fitted with, and the latest catalogue revision in it."""

    options: dict[str, Any]
    centre: list[float]
    rare_weight: float
    revision: int
    embedding_names: dict[str, str] = field(default_factory=dict)
    small_languages: list[str] = field(default_factory=list)
    boilerplate_rows: int = 0

    def pack(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(**json.loads(data))
