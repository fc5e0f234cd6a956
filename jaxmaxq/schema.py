"""Typed descriptions of what users write, and short messages where it does not fit them."""

import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from jaxmaxq.errors import UserError, suggest
from jaxmaxq.files import decimal_comma_hint, read_yaml

Key = tuple[str | int, ...]
S = TypeVar("S", bound=BaseModel)


class Schema(BaseModel):
    """A mapping with fixed keys and finite numbers."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return {} if data is None else data
        for key, value in data.items():
            if key not in cls.model_fields and cls.model_config["extra"] == "forbid":
                hint = suggest(str(key), cls.model_fields) if cls.model_fields else "It takes none."
                raise PydanticCustomError("key", "unknown key. {hint}", {"key": key, "hint": hint})
            if isinstance(value, bool) and key in cls.model_fields:
                annotation = str(cls.model_fields[key].annotation)
                if "bool" not in annotation and "Any" not in annotation:
                    raise PydanticCustomError("key", "it is not true or false.", {"key": key})
        return data

    @classmethod
    def parse(cls, data: object) -> Self:
        """Like `model_validate`, but a fault raises a `UserError` of one line."""
        return data if isinstance(data, cls) else validate(cls, data, lambda key: "")

    @classmethod
    def from_file(cls, path: Path) -> Self:
        data = read_yaml(path)
        try:
            return validate(cls, data, lambda key: str(path))
        except UserError as error:
            raise UserError(f"{error}{decimal_comma_hint(path)}") from None


def validate(schema: type[S], data: object, source: Callable[[Key], str], prefix: Key = ()) -> S:
    """`source` tells where a key's value was written, or gives an empty string."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        details = error.errors()[0]
        key = (*prefix, *details["loc"])
        if details["type"] == "key":
            key = (*key, str(details["ctx"]["key"]))
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        parts = source(key), name.lstrip("."), _complaint(details)
        raise UserError(": ".join(filter(None, parts))) from None


def _complaint(details: ErrorDetails) -> str:
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "key":
        return details["msg"]
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return "this is required, and missing."
    expected = {
        "model_type": "expected keys with values",
        "dict_type": "expected keys with values",
        "tuple_type": "expected a list",
        "too_long": f"expected at most {context.get('max_length')} entries",
        "too_short": f"expected at least {context.get('min_length')} entries",
    }.get(kind, details["msg"].replace("Input should be", "expected").partition(", ")[0])
    if kind == "literal_error":
        expected = f"expected {context['expected']}"
    hint = ""
    if kind == "float_parsing" and "," in given:
        hint = f" If that is a decimal comma, write {given.replace(',', '.')}."
    return f"{expected}, not {reprlib.repr(given)}.{hint}"
