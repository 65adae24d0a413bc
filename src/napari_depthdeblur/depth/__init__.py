"""The E-step: section 3.3 and equation (11) of Hu, Xu and Yang (2014)."""
