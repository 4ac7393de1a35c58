"""Stand-ins for transformers, datasets and TRL, and a chat server on this machine.

Their model names the last allowed move.
"""

import json
import re
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def _reply(messages):
    moves = re.findall(r"(\w\w) \(", messages[-1]["content"].partition("Allowed now")[2])
    return {"role": "assistant", "content": f"Moves: {moves[-1] if moves else 'draw'}"}


def _pipeline(task, model):
    """Its first answer is empty, and transformers then leaves out the content."""
    first = iter([{"role": "assistant"}])
    return lambda messages, **_: [{"generated_text": [*messages, next(first, _reply(messages))]}]


def _trainer(model, reward, settings, train_dataset):
    def train():
        """An allowed move loses at most the puzzle's value, and no move loses one more."""
        for row in train_dataset:
            answers = [[_reply(row["prompt"])], [{"content": "draw"}], [{"content": "Hmm."}]]
            moved, drew, mute = reward(completions=answers, puzzle=[row["puzzle"]] * 3, prompts=[])
            assert -1 <= min(moved, drew) <= max(moved, drew) <= 0
            assert mute == drew - 1

    return SimpleNamespace(train=train)


@contextmanager
def chat_server(before_answering=lambda prompt: None):
    """Give the URL of a server of OpenAI's chat protocol. If the function raises, it fails."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                before_answering(request["messages"][-1]["content"])
            except ConnectionError:
                return
            choice = {"index": 0, "finish_reason": "stop", "message": _reply(request["messages"])}
            self.send_response(200 if self.path == "/v1/chat/completions" else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def install(monkeypatch):
    stubs = {
        "transformers": SimpleNamespace(pipeline=_pipeline),
        "datasets": SimpleNamespace(Dataset=SimpleNamespace(from_list=list)),
        "trl": SimpleNamespace(GRPOConfig=lambda *_, **given: given, GRPOTrainer=_trainer),
    }
    for name, stub in stubs.items():
        monkeypatch.setitem(sys.modules, name, stub)
