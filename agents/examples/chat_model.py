"""Rate a chat model from Hugging Face on the puzzles, where each answer is scored exactly.

It needs `pip install transformers`, and downloads the model at its first use.

python agents/examples/chat_model.py --help
"""

from dataclasses import dataclass

import tyro
from transformers import pipeline

from solitario_env import evaluate, make_text_policy


@dataclass(frozen=True)
class Settings:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """The name of a chat model on the Hugging Face Hub, or a folder that holds one."""
    tokens: int = 256
    """The longest answer. A model that reasons before it answers needs thousands."""
    games: int = 100
    """Puzzles to play."""
    show: bool = False
    """Print each prompt and its answer."""
    transcript: str | None = None
    """Keep each prompt, its answer and the moves that were read in this JSONL file."""
    resume: bool = False
    """Take the answers that the transcript has, and ask only for the others."""


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    chat = pipeline("text-generation", model=chosen.model)

    def ask(prompt: str) -> str:
        """The likeliest answer, so that a rating can be repeated."""
        messages = [{"role": "user", "content": prompt}]
        (reply,) = chat(messages, max_new_tokens=chosen.tokens, do_sample=False)
        answer: str = reply["generated_text"][-1].get("content", "")  # It may be left out.
        if chosen.show:
            print(prompt, answer, sep="\n\n", end="\n\n")
        return answer

    policy = make_text_policy(ask, transcript=chosen.transcript, resume=chosen.resume)
    print(evaluate(policy, chosen.games, deals="puzzles"))
