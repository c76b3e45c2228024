"""What the server answers: a model's predictions and explanations, under the operator's routing."""

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from fastapi import HTTPException
from pydantic import TypeAdapter

from ..classifier.folder import KINDS
from ..classifier.model import Classifier
from ..classifier.withholding import count_withheld
from ..relations.model import Rows
from .bodies import MAX_ANSWER_BYTES, MIB, ExplainRequest, PredictRequest, explanation_body
from .command import Routing
from .lanes import MIN_TURN_SIZE, Lanes

TEXT_OVERHEAD = 20  # what any text costs to score, in characters
CELL_BYTES = 40  # a number in an answer, with its key apart from any label

as_json = TypeAdapter[Any](Any).dump_json  # several times faster than `json` on numbers


@dataclass(frozen=True)
class Predictor:
    """Turns texts into rows of JSON. Requests with the same options have equal predictors."""

    model: Classifier = field(compare=False)
    routing: Routing
    top_k: int = 1
    probabilities: bool = False

    def __call__(self, texts: list[str] | Rows) -> list[bytes]:
        return list(map(as_json, self.rows(texts)))

    def rows(self, texts: list[str] | Rows) -> list[dict[str, Any]]:
        table = self.model.predict_table(
            texts, self.top_k, probabilities=self.probabilities, **asdict(self.routing)
        )
        precision = self.routing.precision
        route = self.model.route(precision).columns if precision else {}
        names, rows = table.columns.tolist(), table.to_numpy(dtype=object).tolist()
        return [dict(zip(names, row, strict=True)) | route for row in rows]


class Answers:
    """A served model. A caller can make its `routing` stricter, and never looser."""

    def __init__(self, model: Classifier, routing: Routing) -> None:
        self._model, self._routing = model, routing
        # This loads any encoder before it is needed, and raises if the routing is impossible.
        Predictor(model, routing)(["warm up"])
        # A higher precision may have a lower threshold, if it cannot be promised.
        threshold = model.route(routing.precision).threshold if routing.precision else 0
        self._min_confidence = max(routing.min_confidence, threshold)
        self._lanes = Lanes(is_thread_safe=model.kind in KINDS)
        label_bytes = [len(as_json(label)) for label in model.labels]
        self._rank_bytes = 2 * CELL_BYTES + max(label_bytes)
        self._probability_bytes = sum(label_bytes) + CELL_BYTES * len(label_bytes)

    def answer_bytes(self, body: PredictRequest) -> int:
        """Estimate the size of the answer, and refuse a request for too large a one."""
        size = len(body.texts) * self._row_bytes(body)
        if size > MAX_ANSWER_BYTES:
            raise HTTPException(
                413,
                f"The answer would be over {MAX_ANSWER_BYTES // MIB} MiB. With these options, send "
                f"at most {MAX_ANSWER_BYTES // self._row_bytes(body):,} texts at a time.",
            )
        return size

    async def predict(
        self, body: PredictRequest, lengths: list[int], related: Rows | None
    ) -> bytes:
        routing = Routing(
            max(self._min_confidence, body.min_confidence),
            max(self._routing.precision or 0, body.precision or 0) or None,
            self._routing.reject_unknown or body.reject_unknown,
        )
        predictor = Predictor(self._model, routing, body.top_k, body.probabilities)
        overhead = TEXT_OVERHEAD + self._row_bytes(body) // CELL_BYTES
        sizes = [length + overhead for length in lengths]
        lane = self._lanes.for_size(sum(sizes))
        if related is None:
            rows = await lane.map(predictor, body.texts, sizes)
            return b'{"predictions":[%b]}' % b",".join(rows)
        rows = await lane.call(partial(predictor, related), sum(sizes))  # they may link each other
        return b'{"predictions":[%b],"notes":%b}' % (b",".join(rows), as_json(related.notes))

    async def explain(self, body: ExplainRequest, length: int, related: Rows | None) -> bytes:
        lane, size = self._lanes.for_size(length), max(length, MIN_TURN_SIZE)
        steps, explanation = self._model.explain_in_steps(related or body.text, body.label), None
        while explanation is None:
            explanation = await lane.call(partial(next, steps), size)
        note = None
        if body.label is None and self._routing != Routing():
            note = await lane.call(partial(self._reason_to_withhold, related or [body.text]), size)
        return as_json(explanation_body(explanation, note))

    def _reason_to_withhold(self, row: list[str] | Rows) -> str | None:
        routing = self._routing
        note = Predictor(self._model, routing).rows(row)[0]["prediction_note"]
        is_withheld = count_withheld({note: 1}, bool(routing.precision), routing.reject_unknown)
        return note if is_withheld else None

    def _row_bytes(self, body: PredictRequest) -> int:
        ranks = min(body.top_k, len(self._model.labels))
        return (1 + ranks) * self._rank_bytes + body.probabilities * self._probability_bytes
