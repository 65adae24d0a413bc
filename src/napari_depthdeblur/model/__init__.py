"""The imaging model: equations (1) to (3) of Hu, Xu and Yang (2014)."""
