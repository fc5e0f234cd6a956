"""Help for those who type a setting as a flag: `--seed 3` for `seed=3`."""

import re
import shlex
from collections.abc import Collection
from typing import Any

from typer.core import TyperCommand

from jaxmaxq.base.errors import nearest

_FLAG = re.compile(r"(--?([A-Za-z][\w.-]*))(?:=(.*))?", re.DOTALL)


class HintingCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parameters = self.get_params(ctx)
        own = {name for x in parameters for name in (*x.opts, *x.secondary_opts) if name[0] == "-"}
        usage = " ".join(x.metavar or "" for x in parameters)
        for word, following in zip(args, [*args[1:], ""], strict=False):
            if word == "--":
                break
            if (flag := _FLAG.fullmatch(word)) and flag[1] not in own:
                has_value = following and not _FLAG.fullmatch(following)
                value = flag[3] or (following if has_value else None)
                if hint := _hint(flag[2], value, own, usage):
                    ctx.fail(f"No such option: {flag[1]}. {hint}")
        return super().parse_args(ctx, args)


def _hint(typed: str, value: str | None, options: Collection[str], usage: str) -> str | None:
    """None where the command's own `options` are the better guess."""
    from jaxmaxq.config.settings import FIELDS

    name = typed.replace("-", "_")
    if name == "config" and "CONFIG" in usage:
        return f"A config is named without a flag: write {shlex.quote(value or 'CONFIG.yaml')}"
    keys = {key.rpartition(".")[2]: key for key in FIELDS} | {key: key for key in FIELDS}
    keys["task"] = "task.name"
    if name.startswith(("task.", "sweep.")):
        keys[name] = name
    takes_settings = "KEY=VALUE" in usage
    if name not in keys and (nearest(f"--{typed}", options, cutoff=0.75) or not takes_settings):
        return None
    key = keys.get(nearest(name, keys, cutoff=0.8) or "", f"task.{name}")
    is_switch = key in FIELDS and FIELDS[key].annotation in (bool, bool | None)
    if is_switch and (value or "").lower() not in ("false", "no", "off", "0"):
        value = "true"
    pair = shlex.quote(f"{key}={value or 'VALUE'}")
    if not takes_settings and f"{key}=" not in usage:
        is_near = nearest(f"--{typed}", options, cutoff=0.75)
        return None if is_near else f"{pair} is a setting, which this command does not take."
    if key not in keys.values():
        return f"If it is an option of the task, write {pair}"
    return f"A setting takes no dashes: write {pair}"
