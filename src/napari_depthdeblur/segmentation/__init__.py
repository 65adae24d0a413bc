"""The partition into layers: section 3.2 of Hu, Xu and Yang (2014)."""
