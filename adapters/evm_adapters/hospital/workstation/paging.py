"""Long lists, a page at a time."""

import math
from typing import Annotated, TypeVar

from fastapi import Query

from evm_platform.base.records import Record

Page = Annotated[int, Query(ge=1)]
Item = TypeVar("Item")


class Paged(Record):
    page: int
    pages: int


def page_of(items: list[Item], page: int, size: int) -> tuple[list[Item], Paged]:
    pages = max(1, math.ceil(len(items) / size))
    page = min(page, pages)
    return items[(page - 1) * size : page * size], Paged(page=page, pages=pages)
