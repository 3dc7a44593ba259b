"""A quick stand-in for vLLM, with the same command line and HTTP behaviour, that can be told to misbehave."""

__version__ = "0.32.0+standin"
