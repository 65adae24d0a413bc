"""The latent image: equations (15) and (16) of Hu, Xu and Yang (2014)."""
