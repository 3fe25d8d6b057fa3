"""The switch for the C, under its former name."""

from tfmsgs._runtime.binary.codec import COMPILED as COMPILED
