"""Training's standing after each generation, for TensorBoard."""

from pathlib import Path

from jaxmaxq.errors import UserError
from jaxmaxq.files import expanded
from jaxmaxq.runs.progress import Standing


class TensorBoard:
    """Pass it as `on_generation`. It writes each field of `Standing` as a scalar, into `folder`."""

    def __init__(self, folder: str | Path) -> None:
        try:
            from tensorboard.summary import Writer
        except ModuleNotFoundError:
            raise UserError("TensorBoard is missing. Install the extra `tensorboard`.") from None
        self._writer = Writer(str(expanded(folder)))

    def __call__(self, standing: Standing) -> None:
        scalars = standing._asdict()
        step = scalars.pop("generation")
        for name, value in scalars.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()
