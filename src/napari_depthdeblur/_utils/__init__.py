"""Threads, resampling, compilation and other tools that know nothing of blur."""
