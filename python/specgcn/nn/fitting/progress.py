"""One progress bar over the epochs of one or several runs of training."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from .training import Report


class Progress:
    """Shows nothing unless `is_shown`. The epochs that early stopping saves count as done."""

    def __init__(self, epochs: int, is_shown: bool) -> None:
        self._bar = tqdm(total=epochs, unit="epoch") if is_shown else None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @contextmanager
    def run(self, epochs: int, title: str = "") -> Iterator[Report]:
        """Give the function to which a run of at most so many epochs reports."""
        if (bar := self._bar) is None:
            yield lambda figures: None
            return

        def report(figures: dict[str, float]) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update()

        end = bar.n + epochs
        bar.set_description(title)
        yield report
        bar.update(end - bar.n)
