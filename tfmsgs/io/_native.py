"""The C, under its former name."""

from tfmsgs._runtime._native import *  # noqa: F403
