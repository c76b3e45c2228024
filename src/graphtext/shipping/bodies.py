"""The bodies of the server's requests and answers, and their limits. No error quotes a text."""

import json
from typing import Annotated, Any, ClassVar, Self

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..classifier.explanation import Explanation
from ..core.unicode import expanded_length
from ..relations.model import Relations, Rows

MIB = 2**20
MAX_BYTES = 8 * MIB
MAX_ANSWER_BYTES = 32 * MIB
MAX_TEXTS = 1000
MAX_VALUES = 2 * MAX_TEXTS  # JSON values of any kind, in one body
MAX_CHARACTERS = 250_000  # in one text
MAX_EXPLAINED_CHARACTERS = 20_000
MAX_LABEL_CHARACTERS = 1000
MAX_TOP_K = 100
LIMITS = (
    f"A request may hold {MAX_BYTES // MIB} MiB, and {MAX_TEXTS:,} texts of up to "
    f"{MAX_CHARACTERS:,} characters each."
)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    max_values: ClassVar[int] = MAX_VALUES

    def rows(self, relations: Relations | None) -> Rows | None:
        """Return the texts with their ids, columns and links, if the request has any."""
        return None

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Read a request's body, or raise the HTTPException that says what is wrong with it."""
        if _has_too_many_values(content, cls.max_values):
            raise HTTPException(413, f"The body has too many values. {LIMITS}")
        try:
            value = json.loads(content.decode("utf-8-sig")) if content else None
        except json.JSONDecodeError as error:
            detail = f"The body is not JSON: {error.msg}, at character {error.pos}."
            raise HTTPException(400, detail) from None
        except UnicodeDecodeError:
            raise HTTPException(400, "The body is not UTF-8.") from None
        except (ValueError, RecursionError):
            raise HTTPException(400, "The body is nested too deep, or has a huge number.") from None
        if not isinstance(value, dict):
            raise HTTPException(422, "The body must be a JSON object. See /docs.")
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            field = ".".join(map(str, first["loc"])) or "The body"
            status = 413 if first["type"].endswith("too_long") else 422
            raise HTTPException(status, f"{field:.80}: {first['msg']}. See /docs.") from None

    @classmethod
    def openapi(cls) -> dict[str, Any]:
        """Describe this as a route's body. FastAPI cannot, since it is not the one to parse it."""
        schema = cls.model_json_schema()
        if parts := schema.pop("$defs", None):  # OpenAPI would look for these at its own root
            schema["properties"]["links"]["items"] = parts["Link"]
        content = {"application/json": {"schema": schema}}
        return {"requestBody": {"required": True, "content": content}}


class PredictRequest(Body):
    """The texts to label. The options mean the same as in `Classifier.predict_table`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["I was charged twice"]}]})

    # Any length limit on a string makes pydantic reject invalid Unicode in it.
    texts: list[Annotated[str, Field(max_length=MAX_CHARACTERS)]] = Field(
        max_length=MAX_TEXTS, fail_fast=True, description="The texts to label."
    )
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="How many labels to give for each text.")
    min_confidence: float = Field(
        0.0, ge=0, le=1, description="Withhold a label whose confidence is below this."
    )
    precision: float | None = Field(
        None, gt=0, lt=1, description="Withhold enough labels that this share of the rest is right."
    )
    reject_unknown: bool = Field(False, description="Withhold the label of an out-of-scope text.")
    probabilities: bool = Field(False, description="Add each label's probability.")

    def lengths(self) -> list[int]:
        """Return the length of each text as the model will read it, or refuse the request."""
        lengths, total = [], 0
        for index, text in enumerate(self.texts):
            lengths.append(_checked_length(f"texts.{index}", text, MAX_CHARACTERS))
            if (total := total + lengths[-1]) > MAX_BYTES:
                raise HTTPException(413, f"The texts are too long once normalised. {LIMITS}")
        return lengths


class ExplainRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "I was charged twice"}]})

    text: str = Field(
        max_length=MAX_EXPLAINED_CHARACTERS,
        description=f"One text, of up to {MAX_EXPLAINED_CHARACTERS:,} characters.",
    )
    label: str | None = Field(
        None,
        max_length=MAX_LABEL_CHARACTERS,
        description="The label to explain. By default it is the predicted one.",
    )

    def length(self) -> int:
        return _checked_length("text", self.text, MAX_EXPLAINED_CHARACTERS)


class Prediction(BaseModel):
    """The prediction for one text. Some options and models add more fields."""

    model_config = ConfigDict(extra="allow")

    predicted_label: str = Field(description="Empty if withheld. `best_guess` then has it.")
    confidence: float = Field(description="The chance that the label is right.")
    prediction_note: str = Field(description="Why the label is doubtful or withheld, if it is.")


class Predictions(BaseModel):
    predictions: list[Prediction]
    notes: list[str] = Field([], description="For a request with links: any that were left out.")


def explanation_body(explanation: Explanation, withheld_note: str | None) -> dict[str, Any]:
    """Return the answer of `/explain`. A withheld label moves to `best_guess`, as in `/predict`."""
    if withheld_note is None:
        return vars(explanation)
    return vars(explanation) | {"label": "", "best_guess": explanation.label, "note": withheld_note}


def _checked_length(name: str, text: str, limit: int) -> int:
    if (length := expanded_length(text)) > limit:
        detail = f"{name} has {length:,} characters once normalised, and may have {limit:,}."
        raise HTTPException(413, detail)
    return length


def _has_too_many_values(content: bytes, limit: int) -> bool:
    """Count the values without parsing them, as millions of small ones take seconds to build."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = unescaped.split(b'"', 2 * limit + 1)
    outside_strings = b"".join(pieces[::2])
    return max(len(pieces) // 2, sum(map(outside_strings.count, b",[{"))) > limit
