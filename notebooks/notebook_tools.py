"""What the notebooks share: a chart that grows while a cell runs, and a Stop that does no harm."""

import os
import signal
import threading
import traceback

import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import display

QUICK = "SOLITARIO_QUICK" in os.environ  # The tests set this, to run a notebook in seconds.

_STOPPED = (
    "Stopped. What the cell had done is kept, and so is any model that it was training. You can go"
    " on with the next cell, or run this one again."
)
_curves = {}  # For each chart's title, the points of each curve by its label.


def live_chart(title, label, x_label, y_label, x_end, optimum=None):
    """Show a chart, and give `add(x, y)`, which extends the curve of this label.

    The chart also has the curves that earlier runs drew under the same title, with other labels.
    """
    curves = _curves.setdefault(title, {})
    curves[label] = [], [], x_end
    figure, axes = plt.subplots(figsize=(6.5, 3.2), layout="constrained")
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.set_xlim(0, max(end for _, _, end in curves.values()))
    axes.grid(alpha=0.3)
    lines = {name: axes.plot(xs, ys, ".-", label=name)[0] for name, (xs, ys, _) in curves.items()}
    if optimum is not None:
        axes.axhline(optimum, color="k", linestyle="--", label="the optimum")
    axes.legend()
    plt.close(figure)
    shown = display(figure, display_id=True)

    def add(x, y):
        xs, ys, _ = curves[label]
        xs.append(x)
        ys.append(y)
        lines[label].set_data(xs, ys)
        axes.relim()
        axes.autoscale(axis="y")
        shown.update(figure)

    return add


def _stop_after_any_import(number, frame):
    """A library that is half imported stays broken until the kernel is restarted."""
    files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
    if not any(file.startswith("<frozen importlib") for file in files):
        raise KeyboardInterrupt
    threading.Timer(0.1, _signal_main_thread, [number]).start()


def _signal_main_thread(number):
    """Except on Windows, only a signal to that very thread wakes it from a wait."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident, number)
    else:
        signal.raise_signal(number)


def _take_over_stop(_cell=None):
    signal.signal(signal.SIGINT, _stop_after_any_import)


def _show_stop(shell, kind, error, trace, tb_offset=None):
    """Compiled code reports a Stop as the cause of a SystemError."""
    if KeyboardInterrupt in (kind, type(error.__cause__)):
        print(_STOPPED)
    else:
        shell.showtraceback((kind, error, trace), tb_offset=tb_offset)


_take_over_stop()
get_ipython().events.register("pre_run_cell", _take_over_stop)  # Each cell resets the handler.
get_ipython().set_custom_exc((KeyboardInterrupt, SystemError), _show_stop)
