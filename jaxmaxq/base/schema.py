"""Typed descriptions of what users write, and short messages where it does not fit them."""

import re
import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.base.yaml_files import THOUSANDS, Dotted, decimal_comma_hint, read_yaml

Key = tuple[str | int, ...]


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
                hint = suggest(str(key), cls.model_fields)
                raise PydanticCustomError("key", "unknown key. {hint}", {"key": key, "hint": hint})
            kind = str(cls.model_fields[key].annotation) if key in cls.model_fields else "Any"
            if isinstance(value, bool) and "bool" not in kind and "Any" not in kind:
                # Pydantic would take `true` for the number 1.
                raise PydanticCustomError("key", "it takes no true or false.", {"key": key})
            if key in cls.model_fields and (
                doubt := doubt_about_count(cls.model_fields[key], value)
            ):
                raise PydanticCustomError("key", "{doubt}", {"key": key, "doubt": doubt})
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


def doubt_about_count(field: FieldInfo, value: object) -> str | None:
    """Why a value cannot be taken for a count: `1.000` is one to some, and 1000 to others."""
    if isinstance(value, list | dict):
        entries = value.values() if isinstance(value, dict) else value
        return next(filter(None, (doubt_about_count(field, entry) for entry in entries)), None)
    text = f"{value:.3f}" if isinstance(value, Dotted) else value
    if not isinstance(text, str) or not THOUSANDS.fullmatch(text := text.strip()):
        return None
    kinds, whole = re.findall(r"\w+", str(field.annotation)), text.removesuffix(".000")
    is_count = "int" in kinds and "float" not in kinds
    is_untyped = "Any" in kinds and not field.metadata and isinstance(value, Dotted)
    if not (is_count or (is_untyped and "." not in whole)):
        return None
    ways = [text.replace(".", ""), *([] if "." in whole else [whole])]
    return (
        f"{text} is ambiguous, as a dot may be a thousands separator or a decimal point. "
        f"Write {' or '.join(ways)}."
    )


def validate[S: BaseModel](
    schema: type[S], data: object, source: Callable[[Key], str], prefix: Key = ()
) -> S:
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
    if given is None:
        return f"expected {_expected(details)}, and it has no value."
    hint = ""
    if kind == "float_parsing" and "," in given:
        hint = f" If that is a decimal comma, write {given.replace(',', '.')}."
    elif kind == "int_parsing" and "," in given:
        hint = " Write a number without commas, and a list in [brackets]."
    return f"expected {_expected(details)}, not {reprlib.repr(given)}.{hint}"


def _expected(details: ErrorDetails) -> str:
    context = details.get("ctx", {})
    return {
        "model_type": "keys with values",
        "dict_type": "keys with values",
        "list_type": "a list",
        "tuple_type": "a list",
        "bool_type": "true or false",
        "bool_parsing": "true or false",
        "literal_error": f"{context.get('expected')}",
        "too_long": f"a list of at most {context.get('max_length')}",
        "too_short": f"a list of at least {context.get('min_length')}",
        "greater_than": f"more than {context.get('gt')}",
        "greater_than_equal": f"at least {context.get('ge')}",
        "less_than": f"less than {context.get('lt')}",
        "less_than_equal": f"at most {context.get('le')}",
    }.get(details["type"], re.sub("^Input should be |, .*", "", details["msg"]))
