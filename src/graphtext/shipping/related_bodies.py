"""The bodies of requests to a model that was trained with links or columns."""

from typing import Annotated, Any, ClassVar

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field

from ..classifier.rows import as_links, named_rows
from ..corpus.cells import cell_text
from ..relations.model import Relations, Rows
from .bodies import MAX_TEXTS, ExplainRequest, PredictRequest

MAX_LINKS = 10_000
MAX_RELATED_VALUES = 150_000  # JSON values of any kind, in one body

Name = Annotated[str, Field(max_length=1000)]
Id = Name | int
Cell = Name | bool | int | float | None


class Link(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    source: Id
    target: Id
    weight: float | None = None
    type: Name | None = None


Links = Annotated[
    list[Link],
    Field(
        default_factory=list,
        max_length=MAX_LINKS,
        fail_fast=True,
        description="Links of these rows, to each other or to the rows that the model knows.",
    ),
]


class RelatedPredictRequest(PredictRequest):
    """The rows to label. The options mean the same as in `Classifier.predict_table`."""

    max_values: ClassVar[int] = MAX_RELATED_VALUES

    ids: list[Id] | None = Field(
        None, max_length=MAX_TEXTS, fail_fast=True, description="An id for each text."
    )
    columns: dict[Name, Annotated[list[Cell], Field(fail_fast=True)]] = Field(
        {}, description="Each column's cells, with one for each text."
    )
    links: Links

    def rows(self, relations: Relations | None) -> Rows | None:
        for name, cells in ({"ids": self.ids} | self.columns).items():
            if cells is not None and len(cells) != len(self.texts):
                raise HTTPException(422, f"{name:.80} needs one value for each of the texts.")
        return _rows(relations, self.texts, self.ids, self.columns, self.links)


class RelatedExplainRequest(ExplainRequest):
    max_values: ClassVar[int] = MAX_RELATED_VALUES

    id: Id | None = Field(None, description="The id that `links` give this text.")
    columns: dict[Name, Cell] = Field({}, description="Its row's cells, by column.")
    links: Links

    def rows(self, relations: Relations | None) -> Rows | None:
        ids = None if self.id is None else [self.id]
        columns = {name: [cell] for name, cell in self.columns.items()}
        return _rows(relations, [self.text], ids, columns, self.links)


def _rows(
    relations: Relations | None,
    texts: list[str],
    ids: list[Any] | None,
    columns: dict[str, list[Any]],
    links: list[Link],
) -> Rows | None:
    if ids is None and not (columns or links):
        return None
    if links and ids is None:
        raise HTTPException(422, "Links need the ids of the rows to label. See /docs.")
    cells = {name: list(map(cell_text, column)) for name, column in columns.items()}
    table = [{key: cell_text(value) for key, value in link} for link in links]
    given = as_links(table) if table else None
    return named_rows(relations, texts, ids and list(map(cell_text, ids)), cells, given)
