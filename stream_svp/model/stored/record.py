"""The stored form of one part of a model."""

from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(
        arbitrary_types_allowed=True, extra="forbid", from_attributes=True, defer_build=True
    )
    builds: ClassVar[Callable[..., object]]
    """The class that it is the stored form of."""

    def __init_subclass__(cls, builds: Callable[..., object] = dict, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.builds = staticmethod(builds)
