"""What the notebooks share: a chart that grows while a cell runs, and a Stop that does no harm.

Import it before any other library, since it guards only the imports that come after it.
"""

import os
import signal
import threading
import traceback

from IPython import get_ipython
from IPython.display import display

QUICK = "SOLITARIO_QUICK" in os.environ  # The tests set this, to run a notebook in seconds.

_WAITING = "Stopping as soon as a library has finished loading..."
_STOPPED = (
    "Stopped. Run this cell again before you go on. If it was training a model, you may instead go"
    " on with what that model has learned."
)
_curves = {}  # For each chart's title, the label and points of each curve by the code that drew it.
_cell = {"code": "", "is_stopping": False}  # the cell that is running


def live_chart(title, label, x_label, y_label, x_end, optimum=None, x_start=0):
    """Show a chart, and give `add(x, y)`, which extends the curve of this label.

    The chart also has the curves that the cell drew before its code was changed.
    """
    import matplotlib.pyplot as plt

    curves = _curves.setdefault(title, {})
    xs, ys = [], []
    key = _cell["code"], label
    curves[key] = xs, ys, x_end
    figure, axes = plt.subplots(figsize=(6.5, 3.2), layout="constrained")
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.set_xlim(x_start, max(end for _, _, end in curves.values()))
    axes.grid(alpha=0.3)
    lines = {}
    for (code, name), (*points, _) in curves.items():
        runs = 1 + sum(name == earlier for _, earlier in lines)
        shown_name = name if runs == 1 else f"{name}, run {runs}"
        (lines[code, name],) = axes.plot(*points, ".-", label=shown_name)
    if optimum is not None:
        axes.axhline(optimum, color="k", linestyle="--", label="the optimum")
    figure.legend(loc="outside right upper")
    plt.close(figure)
    shown = display(figure, display_id=True)

    def add(x, y):
        xs.append(x)
        ys.append(y)
        lines[key].set_data(xs, ys)
        axes.relim()
        axes.autoscale(axis="y")
        shown.update(figure)

    return add


def _stop_after_any_import(number, frame):
    """A library that is half imported stays broken until the kernel is restarted."""
    files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
    if not any(file.startswith("<frozen importlib") for file in files):
        raise KeyboardInterrupt
    if not _cell["is_stopping"]:
        _cell["is_stopping"] = True
        print(_WAITING, flush=True)
    threading.Timer(0.1, _signal_main_thread, [number]).start()


def _signal_main_thread(number):
    """Except on Windows, only a signal to that very thread wakes it from a wait."""
    if not _cell["is_stopping"]:  # The cell has ended meanwhile.
        return
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident, number)
    else:
        signal.raise_signal(number)


def _before_cell(info):
    _cell["code"] = info.raw_cell
    signal.signal(signal.SIGINT, _stop_after_any_import)  # Each cell resets the handler.


def _after_cell(result):
    if _cell["is_stopping"] and result.success:
        print("The cell had finished by then.")
    _cell["is_stopping"] = False


def _show_stop(shell, kind, error, trace, tb_offset=None):
    """Compiled code reports a Stop as the cause of a SystemError."""
    if KeyboardInterrupt in (kind, type(error.__cause__)):
        print(_STOPPED)
    else:
        shell.showtraceback((kind, error, trace), tb_offset=tb_offset)


signal.signal(signal.SIGINT, _stop_after_any_import)
get_ipython().events.register("pre_run_cell", _before_cell)
get_ipython().events.register("post_run_cell", _after_cell)
get_ipython().set_custom_exc((KeyboardInterrupt, SystemError), _show_stop)
