"""Common names for the text column, the label column and the splits."""

import re
import unicodedata

from ..table import TEST, TRAIN, VALIDATION, ReadOptions

# In each pair, a name from the first set is preferred to one from the second.
TEXT_NAMES = (
    {"text", "texts", "texte", "texto", "testo", "tekst", "текст", "文本"},
    {
        *("abstract", "article", "body", "comment", "comments", "content", "description"),
        *("doc", "document", "documents", "feedback", "headline", "message", "messages"),
        *("query", "question", "review", "reviews", "review text", "sentence", "sentences"),
        *("tweet", "tweets", "utterance", "内容"),
    },
)
LABEL_NAMES = (
    {"label", "labels", "标签"},
    {
        *("category", "categories", "class", "intent", "sentiment", "tag", "tags", "target"),
        *("topic", "categoria", "categoría", "catégorie", "kategorie", "klasse", "类别"),
        *("cats", "intents", "topics"),
    },
)
# Columns that graphtext writes beside a person's labels. They are used only if a flag names them.
OUTPUT_NAMES = {
    *("suggested label", "suggested confidence", "best guess", "disputed", "doubt"),
    *("similar rows", "similar text", "audit note", "predicted label a", "predicted label b"),
    *("chosen by", "broad theme", "theme change"),
}
PREDICTED = "predicted label"
ABOUT_PREDICTIONS = (
    "Its 'predicted_label' holds a model's guesses. If you have corrected them, add "
    "--label predicted_label. Otherwise name the column of true labels with --label."
)
ANY_TEXT_NAME = TEXT_NAMES[0] | TEXT_NAMES[1]
ANY_LABEL_NAME = LABEL_NAMES[0] | LABEL_NAMES[1]
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trn"), TRAIN),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "development"), VALIDATION),
    **dict.fromkeys(("eval", "evaluation"), VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "holdout", "hold out", "held out"), TEST),
}


def name_key(name: str) -> str:
    """Normalise a header for comparison: 'Review_Text:' gives 'review text'."""
    folded = unicodedata.normalize("NFKC", name[:300]).casefold()
    return " ".join(re.sub(r"[_-]", " ", folded).split()).rstrip(": ")


def split_of(word: str) -> str | None:
    """Return the split that a word such as 'Dev set' names, or None."""
    return SPLIT_WORDS.get(re.sub(r"( ?set| ?data)?\.?$", "", name_key(word)))


def named_columns(options: ReadOptions) -> list[str]:
    """Return every column that the options name."""
    named = (*options.text, *options.labels, options.split, options.date, options.group)
    return [name for name in (*named, options.id, *options.columns) if name]


def expected_names(options: ReadOptions, also: tuple[str, ...] = ()) -> set[str]:
    """Return the keys of the headers that the user or a saved model expects."""
    return {name_key(name) for name in (*named_columns(options), *also) if not name.isdecimal()}
