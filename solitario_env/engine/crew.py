"""Envs pickled by release 0.1 name this module."""

from solitario_env.support.thread_pool import ThreadPool as Crew

__all__ = ["Crew"]
