"""Algorithm 1 of Hu, Xu and Yang (2014): the control flow and every decision."""
