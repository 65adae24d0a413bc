"""The M-step: section 3.4 and equations (12) to (14) of Hu, Xu and Yang (2014)."""
